from pathlib import Path

from lifecycle.scheduler import Scheduler

scheduler = Scheduler("bare")


@scheduler.handler("touch")
def touch(transition):
    Path(transition.key).touch()
