from journals.shell.command import ShellCommand


class Command(ShellCommand):
    help = "Search and export the audit log."
    modules = ("audit",)
