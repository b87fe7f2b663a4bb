"""Methods written in numpy. They propose answers; only the certificate accepts one."""
