from journals.shell.command import ShellCommand


class Command(ShellCommand):
    help = "Add, list and deactivate users, limit what they reach, and hand their work on."
    modules = ("users",)
