from journals.shell.command import ShellCommand


class Command(ShellCommand):
    help = "Save, simulate and enable lifecycle policies."
    modules = ("policies",)
