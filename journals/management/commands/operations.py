from journals.shell.command import ShellCommand


class Command(ShellCommand):
    help = "Follow, confirm, stop and undo bulk actions."
    modules = ("operations",)
