from shiftline.cli.main import main

raise SystemExit(main())
