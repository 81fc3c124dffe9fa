from journals.shell.command import ShellCommand


class Command(ShellCommand):
    help = "Register the stores that Almanac may prune and erase, and find content without a journal."
    modules = ("stores",)
