from avsal.cli import main

raise SystemExit(main())
