from journals.management.shell import ShellCommand


class Command(ShellCommand):
    help = "Add and inspect regions."
    modules = ("regions", "pausing", "recovery")
