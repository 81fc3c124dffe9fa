from journals.shell.command import ShellCommand


class Command(ShellCommand):
    help = "Print a new token."
    modules = ("grpc_token", "api_token")
