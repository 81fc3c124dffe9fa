"""The subcommands of `almanac`. Django finds them through the stubs in management/commands."""
