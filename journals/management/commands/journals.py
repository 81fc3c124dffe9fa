from journals.management.shell import ShellCommand


class Command(ShellCommand):
    help = "Apply, list and schedule journals."
    modules = ("applying", "listing", "timers", "history")
