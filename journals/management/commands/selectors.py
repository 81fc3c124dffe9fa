from journals.shell.command import ShellCommand


class Command(ShellCommand):
    help = "Save selectors under names."
    modules = ("selectors",)
