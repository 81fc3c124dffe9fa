from journals.shell.accounts import ChangePassword as Command  # noqa: F401
