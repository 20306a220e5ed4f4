from causalconcept.cli.main import main

raise SystemExit(main())
