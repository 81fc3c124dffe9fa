from journals.shell.command import ShellCommand


class Command(ShellCommand):
    help = "Add and inspect regions."
    modules = ("regions", "pausing", "recovery")
