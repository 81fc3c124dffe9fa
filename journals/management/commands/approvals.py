from journals.shell.command import ShellCommand


class Command(ShellCommand):
    help = "See and decide the requests that wait for a second person."
    modules = ("approvals",)
