from journals.shell.command import ShellCommand


class Command(ShellCommand):
    help = "Issue, list and revoke tokens."
    modules = ("grpc_token", "api_token")
