from journals.management.shell import ShellCommand


class Command(ShellCommand):
    help = "Save, simulate and enable lifecycle policies."
    modules = ("policies",)
