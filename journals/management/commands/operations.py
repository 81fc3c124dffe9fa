from journals.management.shell import ShellCommand


class Command(ShellCommand):
    help = "Follow, confirm, stop and undo bulk actions."
    modules = ("operations",)
