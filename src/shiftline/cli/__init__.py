"""The `shiftline` command: one module per subcommand."""
