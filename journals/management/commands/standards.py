from journals.shell.command import ShellCommand


class Command(ShellCommand):
    help = "Say what journals must look like, and find those that do not."
    modules = ("standards",)
