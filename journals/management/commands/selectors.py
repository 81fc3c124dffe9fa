from journals.management.shell import ShellCommand


class Command(ShellCommand):
    help = "Save selectors under names."
    modules = ("selectors",)
