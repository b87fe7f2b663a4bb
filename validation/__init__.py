"""Seeded checks and benchmarks; each module is one command."""
