from journals.shell.command import ShellCommand


class Command(ShellCommand):
    help = "Show what prunes and erasures have destroyed."
    modules = ("receipts",)
