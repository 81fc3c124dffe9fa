"""The journal list, and the panels beside it, which load afterwards so that they never delay it."""

from collections import Counter
from dataclasses import replace
from functools import cache, partial
from itertools import accumulate

from django.http import HttpResponse
from django.utils.html import format_html
from django.utils.safestring import SafeString, mark_safe

from journals.access.actors import Role
from journals.admin.acting import ACTIONS
from journals.admin.navigation import JOURNALS
from journals.admin.pages import Page, Routes, download, sentence, view
from journals.admin.paging import window_of
from journals.admin.search import (
    as_selector,
    filters_of,
    parameters_of,
    query_of,
    read_search,
    with_label,
    without_label,
)
from journals.catalog import browsing
from journals.catalog.browsing import Search, Tally
from journals.catalog.documents import yaml_tree
from journals.catalog.sorting import sorted_rows
from journals.content.usage import Unknown, Usage, sweep_note, usage_of_journals
from journals.models import Journal, JournalState
from journals.models.usage import Sweep
from journals.spec.conditions import LABEL, Condition, Conditions, Sort
from journals.spec.errors import SpecError
from journals.spec.selectors import SelectorError
from journals.spec.sizes import rough_size
from journals.templatetags.almanac import when

LABEL_CHARACTERS = 60
PANEL_ENTRIES = 30

_ROW = (
    '<tr><td><input type="checkbox" name="journal" value="{0}" aria-label="Select {0}" data-row>'
    '<td class="name"><a href="{1}">{0}</a><td><span class="badge is-{2}">{2}</span>{3}{4}'
    '<td><div class="chips">{5}<span class="hint">{6}</span></div>'
)
_COLUMNS = ("name", "state", "encoded_spec", "held_at", "wait_reason")
# Each heading's field, and whether a first click puts the greatest first.
_SORTABLE = {"Name": Sort("name"), "Size": Sort("bytes", True), "Last write": Sort("idle", True)}


@view(JOURNALS)
def journal_list(page: Page) -> HttpResponse:
    try:
        search = read_search(page)
    except SpecError as error:
        if error.field not in ("selector", "where"):
            raise
        return _show_mistake(page, error)
    window = window_of(page, partial(sorted_rows, search, lambda journals: journals.only(*_COLUMNS)))
    is_whole = not (window.previous or window.next)
    states = [("", "All"), *reversed(JournalState.choices)]
    sweep = Sweep.objects.of(page.region)
    shows_usage = bool(sweep) or page.region.is_linked
    savable = as_selector(search)
    # Whatever no box shows goes with the next search, and emptying a box drops its filter.
    is_name_typed = search.name_part and search.name_part == page.query("q")
    in_boxes = ("where", "name" if is_name_typed else "selector")
    return page.render(
        "journal_list",
        typed=page.query("q") or search.selector.text,
        where=search.where.text,
        kept=[
            (name, value) for name, value in parameters_of(search).items() if value and name not in in_boxes
        ],
        actions=ACTIONS,
        search=search,
        query=query_of(search),
        window=window,
        rows=_rows(page, search, window.rows, shows_usage),
        total=Tally(len(window.rows)) if is_whole else browsing.capped_count(search.journals),
        tabs=[(title, query_of(search, state=state), state == search.state) for state, title in states],
        filters=filters_of(search),
        savable=savable and savable.text,
        headings={title.replace(" ", "_"): _heading(search, title) for title in _SORTABLE},
        note=sweep_note(page.region, sweep) if shows_usage or search.where.needs_usage else "",
        shows_usage=shows_usage,
        field_hint=browsing.field_hint(search, "the box for conditions"),
    )


def _show_mistake(page: Page, error: SpecError) -> HttpResponse:
    typed, excerpt = page.query("q") or page.query("selector"), None
    if isinstance(error, SelectorError):
        start = max(error.position - 60, 0)
        excerpt = typed[start : error.position], typed[error.position :][:1], typed[error.position + 1 :][:60]
    kept = [
        (name, page.query(name)) for name in ("region", "name", "state", "prefix", "sort") if page.query(name)
    ]
    return page.render(
        "journal_list", typed=typed, where=page.query("where"), kept=kept, error=error, excerpt=excerpt
    )


def _heading(search: Search, title: str) -> SafeString:
    sort, arrow = _SORTABLE[title], ""
    if search.sort.field == sort.field:
        sort, arrow = Sort(sort.field, not search.sort.descending), " ↓" if search.sort.descending else " ↑"
    return format_html(
        '<a href="{}" title="Sort by this">{}</a>{}', query_of(search, sort=sort), title, arrow
    )


def _marks(journal: Journal) -> SafeString:
    held = ' <span class="badge is-held">held</span>' * journal.is_held
    waits = journal.wait_reason and format_html(
        ' <span class="badge is-warn" title="{}">waits</span>', journal.wait_reason
    )
    return mark_safe(held + (waits or ""))


def _usage_cells(usage: Usage | Unknown) -> SafeString:
    if isinstance(usage, Unknown):
        return format_html(
            '<td class="right hint" title="{0}">unknown<td class="hint" title="{0}">unknown',
            sentence(usage.reason),
        )
    return format_html('<td class="right">{}<td>{}', rough_size(usage.bytes), when(usage.written_at))


def _rows(page: Page, search: Search, journals: list[Journal], shows_usage: bool) -> list[SafeString]:
    """Built here, and each chip once: in a template they would be most of the page's time."""

    @cache
    def chip(name: str, value: str) -> SafeString:
        return format_html(
            '<a class="chip" href="{}" title="{}={}"><i>{}</i>{}</a>',
            _query_with_label(search, name, value),
            name,
            value,
            name.rpartition("/")[2],
            value,
        )

    labels = [journal.labels for journal in journals]
    uses = Counter(label for pairs in labels for label in pairs)
    width = {(name, value): len(name.rpartition("/")[2]) + len(value) + 3 for name, value in uses}
    # A label that the whole page shares tells no journal from another, so it gives way first.
    rank = {
        label: (count == len(journals), width[label] > LABEL_CHARACTERS / 2) for label, count in uses.items()
    }
    root = page.url(JOURNALS.route, region=None)
    usage = usage_of_journals(page.region, journals) if shows_usage else {}
    room = LABEL_CHARACTERS * 2 // 3 if shows_usage else LABEL_CHARACTERS
    rows = []
    for journal, pairs in zip(journals, labels, strict=True):
        ranked = sorted(pairs, key=rank.__getitem__)
        fitting = sum(total <= room for total in accumulate(map(width.__getitem__, ranked)))
        shown = ranked[: fitting or 1]
        chips = mark_safe("".join(chip(*label) for label in shown))
        more = f"+{len(pairs) - len(shown)}" if len(pairs) > len(shown) else ""
        address = f"{root}{journal.pk}/change/"
        cells = _usage_cells(usage[journal.name]) if shows_usage else ""
        rows.append(
            format_html(_ROW, journal.name, address, journal.state, _marks(journal), cells, chips, more)
        )
    return rows


def _query_with_label(search: Search, name: str, value: str) -> str:
    if value:
        return query_of(search, selector=with_label(search.selector, name, value))
    # In a selector an empty value means any.
    return query_of(search, where=Conditions((*search.where.each, Condition(LABEL + name, "=", ""))))


@view(JOURNALS)
def exact_count(page: Page) -> HttpResponse:
    return HttpResponse(str(Tally(read_search(page).journals.count())))


@view(JOURNALS)
def prefixes(page: Page) -> HttpResponse:
    search = read_search(page)
    found = browsing.children(search, page.query("after"), PANEL_ENTRIES + 1)
    shown = found[:PANEL_ENTRIES]
    parts = search.prefix.split("/")[:-1]
    return page.render_part(
        "parts/prefixes",
        search=search,
        query=query_of(search),
        up=query_of(search, prefix="".join(f"{part}/" for part in parts[:-1])),
        entries=[(name, name.removeprefix(search.prefix), query_of(search, prefix=name)) for name in shown],
        more=shown[-1] if found != shown else "",
    )


@view(JOURNALS)
def label_names(page: Page) -> HttpResponse:
    search = read_search(page)
    names = browsing.label_names(search, PANEL_ENTRIES + 1)
    return page.render_part(
        "parts/label_names", query=query_of(search), names=names[:PANEL_ENTRIES], more=names[PANEL_ENTRIES:]
    )


@view(JOURNALS)
def label_values(page: Page) -> HttpResponse:
    search, name = read_search(page), page.query("label")
    # A click replaces the label's value in the search, so the counts are taken without it.
    search = replace(search, selector=without_label(search.selector, name))
    counts = browsing.label_values(search, name, PANEL_ENTRIES + 1)
    values = [
        (value, count, _query_with_label(search, name, value)) for value, count in counts[:PANEL_ENTRIES]
    ]
    return page.render_part("parts/label_values", values=values, more=counts[PANEL_ENTRIES:])


@view(JOURNALS, post=Role.VIEWER)
def export(page: Page) -> HttpResponse:
    """A POST carries the ticked names, which may not fit in an address."""
    journals = read_search(page).journals
    if page.posted and "all" not in page.posted and (names := page.posted.getlist("journal")):
        journals = journals.filter(name__any_of=names)
    return download(yaml_tree(journals), f"{page.region}-journals.yaml")


PAGES: Routes = {
    Journal: [
        ("", journal_list, "journals_journal_changelist"),
        ("count/", exact_count, "count"),
        ("prefixes/", prefixes, "prefixes"),
        ("labels/", label_names, "label_names"),
        ("labels/values/", label_values, "label_values"),
        ("export/", export, "export"),
    ],
}
