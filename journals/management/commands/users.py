from journals.shell.command import ShellCommand


class Command(ShellCommand):
    help = "Add and list users, and limit what they reach."
    modules = ("users",)
