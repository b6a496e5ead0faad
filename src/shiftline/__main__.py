from shiftline.cli.main import entry

raise SystemExit(entry())
