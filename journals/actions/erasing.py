"""Removes every fragment of journals whose specs have gone, from every store that they have had."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager

from journals.actions.destroying import DONE, Survey, as_problem, beyond_grants, destroy, open_ledger, plan_of
from journals.actions.orders import Order
from journals.actions.outcomes import results_of
from journals.actions.pins import Pins, pinned
from journals.actions.rules import rule_for
from journals.actions.safeguards import Halt, Safeguards
from journals.catalog.locking import unlocked
from journals.catalog.planning import stored_journals
from journals.catalog.steps import Plan, Verdict, skipped
from journals.catalog.writing import preview
from journals.content.claims import claims_of
from journals.content.inventory import LAST_OFFSET, Inventory, find_folders
from journals.content.ledger import OLD_VERSIONS, Ledger
from journals.content.listing import Tick
from journals.content.registry import Folder, connect
from journals.errors import CatalogError, Forbidden, Refused, Unavailable
from journals.models import Action, Journal, Region, Result
from journals.models.deleted import DeletedJournal
from journals.models.receipt import ReceiptLine
from journals.spec.errors import show
from journals.spec.journal_pb2 import JournalSpec
from journals.stores.errors import Unreachable
from journals.stores.locations import Access, host_of, locate, service_of

# Each round lists, and removes what it finds. A journal is erased once a round finds nothing.
ROUNDS = 3

_DONE_BUT = Verdict(Result.DONE, "has had its fragments removed; the receipt says what remains")
_NONE_FOUND = Verdict(
    Result.DONE, "may have left content, but none was found; is its store the right one, and mounted?"
)
_VERSION_NOTES = {
    True: OLD_VERSIONS + " of its files remain in {}/, which keeps versions",
    None: OLD_VERSIONS + " of its files may remain in {}/, which does not say whether it keeps them",
}


def refusals(region: Region, names: Sequence[str]) -> dict[str, CatalogError]:
    """Which of these journals must keep their specs, since their content could not be erased afterwards."""
    urls = {journal.name: journal.spec.fragment.stores for journal in Journal.objects.named(region.pk, names)}
    _, obstacles = find_folders(region, urls)
    return {name: Refused(f"journal {name} {reasons[0]}") for name, reasons in obstacles.items()}


@unlocked()
def erase(region: Region, pins: Pins, order: Order) -> Plan:
    """It calls stores, so it steps out of `exclusive`. One journal's problem stops no other."""
    ledger = open_ledger(region, order, {name: pin.create_revision for name, pin in pins.items()})
    safeguards, ends = Safeguards(region, order, pins), dict[str, Halt]()
    for _ in range(ROUNDS):
        if left := {name: pin for name, pin in pins.items() if name not in ends}:
            ends |= _erase_once(region, left, order, ledger, safeguards)
    unending = {
        name: Unavailable(f"journal {name} is still getting new files") for name in pins.keys() - ends
    }
    emptied = [name for name, end in ends.items() if end in (DONE, _DONE_BUT)]
    gone = DeletedJournal.with_replaced.filter(region=region, name__any_of=emptied)
    rows = gone.values_list("pk", "name", "create_revision")
    ids = [pk for pk, name, created in rows if created == pins[name].create_revision]
    gone.filter(id__any_of=ids).update(left_content=False)
    return plan_of(ends | unending)


def _erase_once(
    region: Region, pins: Pins, order: Order, ledger: Ledger, safeguards: Safeguards
) -> dict[str, Halt]:
    """Returns how each journal ended, but for those that lost files and are to be listed again."""
    with ExitStack() as stack:
        try:
            survey = stack.enter_context(surveying(region, pins, order, safeguards.tick))
            versions = list(_versions(survey.inventory, list(survey.limits), safeguards.tick))
        except CatalogError as problem:  # of the whole batch, while it was being listed
            return dict.fromkeys(pins, problem)
        for name, note in versions:
            survey.notes[name].append(note)
        removed = destroy(survey, ledger, safeguards, _objection, every_line=True)
    for name in pins:
        if name in survey.notes or ledger.has(name):
            ledger.note(name, survey.notes[name])
    ledger.save()
    again = {name for name, each in removed.items() if each.is_complete}
    return {
        name: survey.halts.get(name) or (_DONE_BUT if ledger.has_notes(name) else DONE)
        for name in pins
        if name not in again
    }


def _objection(name: str, spec: JournalSpec | None) -> Halt | None:
    return Refused(f"journal {name} exists again, and the files are now its own") if spec else None


@contextmanager
def surveying(
    region: Region, pins: Pins, order: Order, tick: Tick, *, ahead: bool = False
) -> Iterator[Survey]:
    """With `ahead`, as if the journals that still exist had been deleted."""
    problems = _refusals(region, pins, order, ahead)
    urls, with_namesakes = _urls(region, {n: pin for n, pin in pins.items() if n not in problems})
    folders, obstacles = find_folders(region, urls)
    with Inventory(region, folders, tick) as inventory:
        survey, expected = Survey(inventory), _expected(region, pins)
        forbidden = beyond_grants(region, order, inventory)
        for name, problem in problems.items():
            if isinstance(problem, Forbidden):
                survey.halts[name] = problem
            else:
                survey.halt(name, problem)
        for name in folders:
            if name in forbidden:
                survey.halt(name, forbidden[name])
                continue
            if name in with_namesakes:
                survey.notes[name].append("left the other folders of an earlier journal of its name")
            failure = inventory.failures.get(name)
            if not isinstance(failure, Unreachable):  # what can be erased is, whatever else must stay
                survey.limits[name] = LAST_OFFSET
            survey.note_files_left(name)
            for note in _other_endpoints(urls[name], folders[name]):
                survey.notes[name].append(note)
            if reason := inventory.doubt(name):
                survey.halts[name] = Refused(f"journal {name} has files {reason}, which are left")
            for reason in obstacles.get(name, ()):
                survey.halt(name, Refused(f"journal {name} {reason}"))
            if failure:
                survey.halt(name, as_problem(name, failure))
            if (
                name in expected
                and folders[name]
                and name not in survey.halts
                and not inventory.amount(name).fragments
            ):
                survey.halt(name, _NONE_FOUND)
        yield survey


def _refusals(region: Region, pins: Pins, order: Order, ahead: bool) -> dict[str, Halt]:
    existing = stored_journals(region, list(pins))
    deleted = {
        each.name: each for each in DeletedJournal.objects.filter(region=region, name__any_of=list(pins))
    }
    problems = dict[str, Halt](refusals(region, list(existing)) if ahead else {})
    for name, pin in pins.items():
        journal = existing.get(name) or deleted.get(name)
        if not journal:
            problems[name] = skipped("was never served, and so has no content")
        elif journal.create_revision != pin.create_revision:
            problems[name] = skipped("has been deleted and created again")
        elif order.scopes and not order.actor.reaches(region, name, journal.labels):
            problems[name] = Forbidden(f"not authorized to erase journal {name}")
        elif journal.is_held:
            way_on = "release it" if name in existing else "restore and release it"
            problems[name] = Refused(f"journal {name} is held; {way_on} before erasing it")
        elif name in existing and not ahead:
            problems[name] = skipped("has not been deleted")
    if ahead and (names := [name for name in existing if name not in problems]):
        plan = preview(region, names, pinned(pins, rule_for(order)), order)
        details = results_of(Plan(problems=plan.problems))
        problems |= {name: Refused(f"journal {name} {detail}") for name, (_, detail) in details.items()}
    return problems


def _urls(region: Region, pins: Pins) -> tuple[dict[str, list[str]], set[str]]:
    """Each journal's store URLs, and the names under which an earlier journal had other folders."""
    urls: dict[str, set[str]] = {name: set() for name in pins}
    own, earlier = set(), set()
    claims = claims_of(region, pins).values_list("journal", "create_revision", "url", "place")
    for name, created, url, place in claims:
        if created == pins[name].create_revision:
            urls[name].add(url)
            own.add((name, place))
        else:  # which may have been another team's
            earlier.add((name, place))
    return {name: sorted(each) for name, each in urls.items()}, {name for name, _ in earlier - own}


def _expected(region: Region, pins: Pins) -> set[str]:
    """The journals that left content, of which no erasure has removed any."""
    gone = DeletedJournal.objects.filter(region=region, name__any_of=list(pins), left_content=True)
    # A journal is fully suspended only while it has no fragment.
    names = {each.name for each in gone if each.spec.suspend.level != JournalSpec.Suspend.FULL}
    lines = ReceiptLine.objects.filter(
        journal__any_of=list(names), receipt__region=region, receipt__action=Action.ERASE
    ).exclude(fragments=0, unconfirmed_fragments=0)
    begun = set(lines.values_list("journal", "create_revision"))
    return {name for name in names if (name, pins[name].create_revision) not in begun}


def _other_endpoints(urls: Sequence[str], folders: Sequence[Folder]) -> Iterator[str]:
    """It may be another address of the same service, or a bucket of the same name elsewhere."""
    for url in urls:
        for access in (folder.access for folder in folders if folder.access.bucket == locate(url).bucket):
            if (named := service_of(url)) and named != host_of(access.endpoint):
                yield f"its spec put {access.bucket}/ at {show(named)}, which is not where Almanac looked"


def _versions(inventory: Inventory, names: Sequence[str], tick: Tick) -> Iterator[tuple[str, str]]:
    """Only a file that is still there tells whether its bucket keeps versions, and the newest knows best."""
    files: dict[Access, list[tuple[float, str, str]]] = defaultdict(list)
    for name in names:
        for access, path, modified in inventory.newest_files(name):
            files[access].append((modified, path, name))
    for access, each in files.items():
        tick()
        if (answer := connect(access).keeps_versions(max(each)[1])) in _VERSION_NOTES:
            yield from ((name, _VERSION_NOTES[answer].format(access.bucket)) for _, _, name in each)
