"""A hold or a freeze is lifted by its opposite action, and by nothing else."""

import random
from contextlib import suppress

import pytest

from journals import operations
from journals.catalog.applying import apply
from journals.catalog.history import restore
from journals.catalog.trimming import trim_history
from journals.control.cancelling import cancel
from journals.errors import CatalogError, Refused
from journals.models import Change, Journal, Operation
from journals.spec.edits import Edit
from journals.spec.errors import SpecError
from journals.spec.journal_pb2 import JournalSpec
from journals.spec.labels import HOLD, labels_of
from tests.support.acting import act, add_policy, state, stored
from tests.support.journals import TESTER, put, remove, spec

NAME, DAY = "shop/orders", 86400


def kept(name=NAME, days=30, stores=("s3://a/", "s3://b/"), flags=0, **labels):
    journal = spec(name, **labels)
    journal.flags, journal.fragment.retention.seconds = flags, days * DAY
    journal.fragment.stores.extend(stores)
    return journal


def forget_history(region, timeline):
    timeline.clock.advance(1)
    trim_history(region, timeline.now())
    assert not Change.objects.exists()


def test_writing_the_label_places_a_hold_with_who_why_and_when(region, timeline):
    put(region, kept(**{HOLD: "case-7"}), reason="a court order")
    placed = timeline.now()
    timeline.advance("1h")
    put(region, kept())
    assert stored(NAME).hold == ("tester", "a court order", placed)
    assert (HOLD, "case-7") in stored(NAME).labels


@pytest.mark.parametrize(
    ("before", "after", "refusal"),
    [
        (kept(), kept(days=29), "shortening its retention"),
        (kept(), kept(days=0), "unsetting its retention"),
        (kept(days=0), kept(), "setting its retention"),
        (kept(), kept(stores=["s3://a/"]), "removing its store s3://b/"),
    ],
)
def test_a_hold_refuses_what_would_cost_content(region, timeline, before, after, refusal):
    put(region, before)
    act(region, "hold", NAME)
    with pytest.raises(Refused, match=f"is held; release it before {refusal}"):
        put(region, after)
    with pytest.raises(Refused, match="is held"):
        act(region, "update", NAME, update={"fragment.retention": "1s"})
    act(region, "release", NAME)
    put(region, after)
    assert stored(NAME).spec == after


def test_a_hold_allows_a_longer_retention_and_a_further_store(region, timeline):
    put(region, kept())
    act(region, "hold", NAME)
    put(region, longer := kept(days=31, stores=["s3://new/", "s3://a/", "s3://b/"]))
    assert stored(NAME).spec.fragment == longer.fragment


def test_a_write_only_journal_never_becomes_readable(region, timeline):
    put(region, kept(flags=JournalSpec.O_WRONLY))
    with pytest.raises(Refused, match="write-only"):
        act(region, "freeze", NAME)
    act(region, "delete", NAME, grace="1h")
    assert (state(NAME), stored(NAME).spec.flags) == ("deleting", JournalSpec.O_WRONLY)
    timeline.advance("1h")
    restore(region, NAME, actor=TESTER)
    assert stored(NAME).spec.flags == JournalSpec.O_WRONLY


def test_the_flags_before_a_freeze_outlast_history_a_deletion_and_a_restore(region, timeline):
    put(region, kept(flags=JournalSpec.O_RDWR))
    act(region, "freeze", NAME)
    act(region, "delete", NAME, grace="1h")
    timeline.advance("1h")
    forget_history(region, timeline)
    restore(region, NAME, actor=TESTER)
    assert state(NAME) == "frozen"
    act(region, "unfreeze", NAME)
    assert stored(NAME).spec.flags == JournalSpec.O_RDWR


def test_a_freeze_outlasts_an_overwrite_a_restore_and_an_update(region, timeline):
    first = put(region, kept())
    act(region, "freeze", NAME)
    put(region, kept(env="prod"))
    assert (state(NAME), stored(NAME).labels) == ("frozen", (("env", "prod"),))
    restore(region, NAME, first, actor=TESTER)
    assert (state(NAME), stored(NAME).labels) == ("frozen", ())
    with pytest.raises(Refused, match="unfreeze it"):
        act(region, "update", NAME, update={"flags": "O_RDWR"})


def test_an_edit_of_the_frozen_revision_may_unfreeze_and_a_file_owns_its_own_flags(region, timeline):
    put(region, kept(), kept("other", flags=JournalSpec.O_RDONLY))
    act(region, "freeze", NAME)
    apply(
        region,
        [Edit(NAME, kept(), stored(NAME).mod_revision), Edit("other", kept("other"), None)],
        actor=TESTER,
    )
    assert (state(NAME), state("other")) == ("active", "active")


@pytest.mark.parametrize("action", ["hold", "freeze"])
def test_an_undo_leaves_what_a_policy_has_since_asked_for_too(region, timeline, action):
    put(region, kept(env="prod"))
    operation = act(region, action, selector="env=prod").operation
    timeline.settle()
    add_policy(region, selector="env=prod", action=action)
    timeline.advance("1s")
    undo = operations.undo(operation, actor=TESTER)
    timeline.settle()
    assert undo.outcomes.get().detail == f"also has its {action} from policy rule"
    assert stored(NAME).is_held if action == "hold" else state(NAME) == "frozen"


def take_a_step(pick, region, timeline):
    name = pick(["part-a", "part-b", "write-only"])
    action = pick(
        ["hold", "release", "freeze", "freeze", "unfreeze", "delete", "delete", "suspend", "resume"]
    )
    options = pick([{"journal": name}, {"journals": [name]}]) | {"after": pick([None, None, "1h"])}
    if action == "delete":
        options["grace"] = pick(["0s", "1h"])
    flags = JournalSpec.O_WRONLY if name == "write-only" else pick([0, JournalSpec.O_RDWR])
    file = kept(name, pick([7, 30]), pick([["s3://a/"], ["s3://a/", "s3://b/"]]), flags)
    operation = pick([*Operation.objects.all()[:4], None])
    revision = pick([*Change.objects.order_by("-id").values_list("revision", flat=True)[:8], 1])
    steps = [
        *[lambda: put(region, file)] * 4,
        *[lambda: act(region, action, **options)] * 6,
        *[lambda: timeline.advance(pick(["1s", "1h"]))] * 3,
        lambda: act(region, "update", name, update={"fragment.retention": pick(["1d", "90d"])}),
        lambda: remove(region, name),
        lambda: cancel(region, journal=name, actor=TESTER),
        *[lambda: restore(region, name, pick([None, revision]), actor=TESTER)] * 2,
        lambda: operation and operations.undo(operation, actor=TESTER),
        lambda: operations.confirm(
            operations.preview_undo_revision(region, revision, actor=TESTER), actor=TESTER
        ),
        lambda: pick([True, False, False]) and trim_history(region, timeline.now()),
    ]
    with suppress(CatalogError, SpecError):
        pick(steps)()


@pytest.mark.parametrize("seed", range(4))
def test_no_sequence_of_steps_lifts_a_protection(region, timeline, seed):
    """The protections are followed here by the names of actions alone, apart from what the catalog stores."""
    pick, seen, held, frozen, checked = random.Random(seed).choice, 0, set(), set(), 0
    for _ in range(150):
        take_a_step(pick, region, timeline)
        for change in Change.objects.filter(id__gt=seen).order_by("id"):
            seen, name, before, after = change.id, change.journal, change.before, change.after
            for names, places, lifts in (held, "hold", "release"), (frozen, "freeze", "unfreeze"):
                if change.action == places:
                    names.add(name)
                elif change.action == lifts:
                    names.discard(name)
            if after and HOLD in dict(labels_of(after)):  # which a restore or an undo may bring back
                held.add(name)
            if not before and change.action == "apply":  # a new journal, not the old one brought back
                frozen.discard(name)
            if name in held and before and HOLD in dict(labels_of(before)):
                assert change.state_after not in ("", "deleting"), change
                assert after.fragment.retention.seconds >= before.fragment.retention.seconds, change
                assert set(after.fragment.stores) >= set(before.fragment.stores), change
            if after and name in frozen:
                assert after.flags == JournalSpec.O_RDONLY, change
            if after and name == "write-only":
                assert after.flags == JournalSpec.O_WRONLY, change
            checked += name in held or name in frozen
        assert {journal.name for journal in Journal.objects.all() if journal.is_held} == held
    assert checked > 5
