from journals.shell.command import ShellCommand


class Command(ShellCommand):
    help = "Apply, list and schedule journals."
    modules = ("applying", "listing", "timers", "history")
    served = ("apply", "list", "schedule", "cancel")
