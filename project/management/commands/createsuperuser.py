from journals.shell.accounts import CreateSuperuser as Command  # noqa: F401
