"""``python -m hme_cvx`` runs the command line."""

from hme_cvx.cli import main

raise SystemExit(main())
