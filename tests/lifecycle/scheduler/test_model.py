"""Random calls, against a dictionary that is the whole specification."""

import random
from datetime import timedelta

import pytest
from django.db import transaction

from lifecycle.scheduler import Entry

KEYS = [f"k{n}" for n in range(12)]
REGIONS = ["", "eu", "us"]


@pytest.mark.parametrize("seed", range(4))
def test_the_scheduler_behaves_like_a_dictionary(scheduler, seed):
    scheduler.handler("batch", batch=3)(scheduler.ran.extend)
    scheduler.handler("leased", lease=60)(lambda given: scheduler.ran.append(given))
    chance, model, paused = random.Random(seed), {}, set()

    def schedule(model, step):
        entries = [
            Entry(
                key=chance.choice(KEYS),
                due_at=scheduler.clock.now() + timedelta(seconds=chance.randint(-2, 10)),
                handler=chance.choice(["record", "record", "batch", "leased"]),
                arguments={"step": step, "n": n},
                region=chance.choice(REGIONS),
            )
            for n in range(chance.choice([1, 1, 6]))
        ]
        scheduler.schedule_many(entries)
        model.update({entry.key: entry for entry in entries})

    def cancel(model, _):
        unwanted = chance.sample(KEYS, chance.randint(1, 3))
        assert scheduler.cancel_many(unwanted) == {key for key in unwanted if model.pop(key, None)}

    def run_now(model, _):
        key = chance.choice(KEYS)
        assert scheduler.run_now([key]) == (key in model)
        if key in model:
            model[key] = model[key]._replace(due_at=scheduler.clock.now())

    def roll_back(model, step):
        with transaction.atomic():
            chance.choice([schedule, cancel, run_now])(dict(model), step)
            transaction.set_rollback(True)

    def switch(*_):
        region = chance.choice([None, *REGIONS])
        (scheduler.resume if region in paused else scheduler.pause)(region)
        paused.symmetric_difference_update({region})

    def advance(model, _):
        scheduler.ran.clear()
        scheduler.advance_and_settle(chance.randint(0, 4))
        now = scheduler.clock.now()
        due = [
            key for key, entry in model.items() if entry.due_at <= now and not paused & {None, entry.region}
        ]
        ran = [Entry(*(getattr(each, field) for field in Entry._fields)) for each in scheduler.ran]
        assert sorted(ran) == [model.pop(key) for key in sorted(due)]

    calls = [schedule, cancel, run_now, roll_back, switch, advance]
    for step, call in enumerate(chance.choices(calls, [8, 3, 1, 2, 1, 6], k=250)):
        call(model, step)
        assert scheduler.pending_count() == len(model)
