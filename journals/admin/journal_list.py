"""The journal list, and the panels beside it, which load afterwards so that they never delay it."""

from collections import Counter
from functools import cache
from itertools import accumulate

from django.http import HttpResponse
from django.utils.html import format_html
from django.utils.safestring import SafeString, mark_safe

from journals.access.actors import Role
from journals.admin.acting import ACTIONS
from journals.admin.navigation import JOURNALS
from journals.admin.pages import Page, Routes, download, view
from journals.admin.paging import paginate
from journals.admin.search import query_of, read_search, with_label
from journals.catalog import browsing
from journals.catalog.browsing import Search, Tally
from journals.catalog.documents import yaml_tree
from journals.models import Journal, JournalState
from journals.spec.selectors import EVERYTHING, SelectorError

LABEL_CHARACTERS = 60
PANEL_ENTRIES = 30

_ROW = (
    '<tr><td><input type="checkbox" name="journal" value="{0}" aria-label="Select {0}" data-row>'
    '<td class="name"><a href="{1}">{0}</a><td><span class="badge is-{2}">{2}</span>'
    '<td><div class="chips">{3}<span class="hint">{4}</span></div>'
)


@view(JOURNALS)
def journal_list(page: Page) -> HttpResponse:
    typed = page.query("q") or page.query("selector")
    kept = [(name, page.query(name)) for name in ("region", "state", "prefix") if page.query(name)]
    try:
        search = read_search(page)
    except SelectorError as error:
        start = max(error.position - 60, 0)
        excerpt = typed[start : error.position], typed[error.position :][:1], typed[error.position + 1 :][:60]
        return page.render("journal_list", typed=typed, kept=kept, error=error.problem, excerpt=excerpt)
    window = paginate(page, search.journals.only("name", "state", "encoded_spec"), "name")
    is_whole = not (window.previous or window.next)
    states = [("", "All"), *reversed(JournalState.choices)]
    return page.render(
        "journal_list",
        typed=typed,
        kept=kept,
        actions=ACTIONS,
        search=search,
        query=query_of(search),
        window=window,
        rows=_rows(page, search, window.rows),
        total=Tally(len(window.rows)) if is_whole else browsing.capped_count(search.journals),
        tabs=[(title, query_of(search, state=state), state == search.state) for state, title in states],
        filters=_filters(search),
    )


def _filters(search: Search) -> list[tuple[str, str, str]]:
    """Each with the address of the list without it."""
    filters = [
        ("Selector", search.selector.text, query_of(search, selector=EVERYTHING)),
        ("Name contains", search.name_part, query_of(search, name_part="")),
        ("Under", search.prefix, query_of(search, prefix="")),
    ]
    return [found for found in filters if found[1]]


def _rows(page: Page, search: Search, journals: list[Journal]) -> list[SafeString]:
    """Built here, and each chip once: in a template they would be most of the page's time."""

    @cache
    def chip(name: str, value: str) -> SafeString:
        return format_html(
            '<a class="chip" href="{}" title="{}={}"><i>{}</i>{}</a>',
            query_of(search, selector=with_label(search.selector, name, value)),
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
    rows = []
    for journal, pairs in zip(journals, labels, strict=True):
        ranked = sorted(pairs, key=rank.__getitem__)
        fitting = sum(total <= LABEL_CHARACTERS for total in accumulate(map(width.__getitem__, ranked)))
        shown = ranked[: fitting or 1]
        chips = mark_safe("".join(chip(*label) for label in shown))
        more = f"+{len(pairs) - len(shown)}" if len(pairs) > len(shown) else ""
        address = f"{root}{journal.pk}/change/"
        rows.append(format_html(_ROW, journal.name, address, journal.state, chips, more))
    return rows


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
    counts = browsing.label_values(search, name, PANEL_ENTRIES + 1)
    values = [
        (value, count, query_of(search, selector=with_label(search.selector, name, value)))
        for value, count in counts[:PANEL_ENTRIES]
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
