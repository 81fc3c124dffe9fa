from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from journals.access.actors import Actor, Role, Scope
from journals.catalog.applying import apply, plan_apply
from journals.catalog.reads import find_journal, select
from journals.catalog.regions import add_region
from journals.catalog.steps import Cause, Draft
from journals.catalog.writing import write
from journals.control.demo import load_demo
from journals.errors import Conflict, Forbidden, NotFound, Refused
from journals.models import Change, Journal, Label, Region
from journals.spec.edits import Edit
from journals.spec.errors import SpecError
from journals.spec.journal_pb2 import JournalSpec
from journals.spec.labels import HOLD
from journals.spec.selectors import parse_selector
from tests.support.journals import TESTER, put, remove, spec


def test_each_write_is_one_revision_with_its_history(region):
    created = put(region, spec("shop/a", env="dev"), spec("shop/b"), reason="launch")
    updated = put(region, spec("shop/a", env="prod"))
    deleted = remove(region, "shop/a")

    history = Change.objects.filter(journal="shop/a").order_by("revision")
    assert [(c.revision, c.create_revision, c.actor, c.reason, c.before, c.after) for c in history] == [
        (created, created, "tester", "launch", None, spec("shop/a", env="dev")),
        (updated, created, "tester", "", spec("shop/a", env="dev"), spec("shop/a", env="prod")),
        (deleted, created, "tester", "", spec("shop/a", env="prod"), None),
    ]
    assert [created, updated, deleted] == [2, 3, 4]
    assert not Label.objects.exists()


@pytest.mark.parametrize("name, expected", [("shop/a", 0), ("shop/a", 1), ("shop/absent", 2)])
def test_one_stale_revision_stops_the_whole_batch(region, name, expected):
    put(region, spec("shop/a"))

    with pytest.raises(Conflict, match=name):
        apply(region, [Edit("shop/new", spec("shop/new"), 0), Edit(name, spec(name), expected)], actor=TESTER)

    assert [(j.name, j.mod_revision) for j in Journal.objects.all()] == [("shop/a", 2)]


def test_applying_what_is_stored_takes_no_revision(region):
    assert put(region, spec("shop/a")) == put(region, spec("shop/a")) == remove(region, "shop/absent")


def test_applying_again_keeps_a_suspension_and_a_hold(region):
    guarded = spec("shop/a", [(HOLD, "audit")])
    guarded.suspend.level, guarded.suspend.offset = JournalSpec.Suspend.PARTIAL, 1000
    put(region, guarded)

    put(region, spec("shop/a", env="prod"))

    journal = Journal.objects.get()
    assert (journal.state, journal.spec.suspend.offset) == ("suspended", 1000)
    assert journal.labels == ((HOLD, "audit"), ("env", "prod"))
    with pytest.raises(Refused, match="held"):
        remove(region, "shop/a")


def test_a_journal_that_is_being_deleted_refuses_an_upsert(region):
    put(region, spec("shop/a"))
    write(region, ["shop/a"], lambda _, j: Draft(j.spec, flags_before_delete=0), Cause(TESTER, "delete"))

    with pytest.raises(Refused, match="being deleted"):
        put(region, spec("shop/a", env="prod"))


def test_a_partial_write_goes_on_past_a_bad_journal(region):
    put(region, spec("shop/held", [(HOLD, "")]), spec("shop/free"))

    result = write(region, ["shop/held", "shop/free"], lambda *_: None, Cause(TESTER, "delete"), partial=True)

    assert list(result.problems) == [journal.name for journal in Journal.objects.all()] == ["shop/held"]


def test_a_plan_reports_every_conflict_and_writes_nothing(region):
    put(region, spec("shop/a", env="dev"), spec("shop/b"), spec("shop/c"))
    edits = [
        Edit("shop/a", spec("shop/a", env="prod"), 2),
        Edit("shop/b", None, 9),
        Edit("shop/c", spec("shop/c"), 0),
    ]

    plan = plan_apply(region, edits, actor=TESTER)

    assert [(c.field, c.before, c.after) for c in plan.steps[0].diff()] == [("labels.env", "dev", "prod")]
    assert list(plan.problems) == ["shop/b", "shop/c"]
    assert Region.objects.get().revision == 2


def test_regions_keep_their_own_journals_and_revisions(region):
    other = add_region("eu")
    put(region, spec("shop/a", env="dev"))

    assert put(other, spec("shop/a", env="prod")) == 2
    assert not select(region, parse_selector("env=prod"), actor=TESTER)


def test_an_actor_reaches_the_union_of_its_scopes_and_nothing_else(region):
    put(region, *(spec(f"shop/{team}", team=team) for team in ("red", "green", "blue")))
    scopes = [
        Scope(None, parse_selector("team=red")),
        Scope("default", parse_selector("team=green")),
        Scope("eu", parse_selector("")),
    ]
    actor = Actor("limited", tuple(scopes), Role.ADMIN)

    assert [journal.name for journal in select(region, actor=actor)] == ["shop/green", "shop/red"]
    assert not select(region, actor=Actor("nobody", (), Role.ADMIN))
    with pytest.raises(NotFound):
        find_journal(region, "shop/blue", actor=actor)
    with pytest.raises(Forbidden):
        remove(region, "shop/blue", actor=actor)


@pytest.mark.parametrize("reason", ["x" * 1001, "nul\0", "\x1b[2J", "half \ud800"])
def test_a_reason_must_be_short_printable_text(region, reason):
    with pytest.raises(SpecError, match="reason"):
        put(region, spec("shop/a"), reason=reason)


def test_a_batch_takes_the_same_statements_whatever_its_size(region):
    counts = []
    for size in (2, 500):
        with CaptureQueriesContext(connection) as queries:
            put(region, *(spec(f"shop/{size}/{n}", env="prod") for n in range(size)))
            put(region, *(spec(f"shop/{size}/{n}", env="dev") for n in range(size)))
        counts.append(len(queries))

    assert counts[0] == counts[1]


def test_of_concurrent_writers_at_one_revision_exactly_one_wins(transactional_db):
    region = Region.objects.get()
    revision = put(region, spec("shop/a"))

    def attempt(number):
        try:
            return apply(
                region, [Edit("shop/a", spec("shop/a", by=str(number)), revision)], actor=TESTER
            ).revision
        except Conflict:
            return 0
        finally:
            connection.close()

    with ThreadPoolExecutor(6) as pool:
        assert sorted(pool.map(attempt, range(6))) == [0] * 5 + [revision + 1]


def test_the_demo_loads_only_into_a_database_that_was_never_used(region):
    load_demo()
    names = [journal.name for journal in Journal.objects.all()]
    assert len(names) == 19

    remove(region, *names)
    load_demo()

    assert not Journal.objects.exists()
