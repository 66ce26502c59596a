from avsal.cli import script

raise SystemExit(script())
