from journals.shell.command import ShellCommand


class Command(ShellCommand):
    help = "Choose who is notified of what."
    modules = ("notifications",)
