"""Regions: their links, and pausing their lifecycle."""

from collections.abc import Callable

from django import forms
from django.http import HttpResponse

from journals.access.actors import Role
from journals.access.reach import visible_regions
from journals.admin.editing import EditForm
from journals.admin.navigation import REGIONS
from journals.admin.pages import Page, Routes, errors_shown_on, found, view
from journals.catalog.approvals import set_threshold, threshold_of
from journals.catalog.browsing import Search, capped_count
from journals.catalog.linked.links import accept_link, guards_own_journals, link_status, retry_link
from journals.catalog.locking import locked
from journals.catalog.regions import add_region, edit_region, remove_consumers, remove_region
from journals.content.shards import problem_of
from journals.content.usage import sweep_note
from journals.control.pausing import describe_pause, is_paused, pause_region, resume_region
from journals.models import DEFAULT_REGION, Region
from journals.models.usage import Sweep


class LinkForm(EditForm):
    gazette_address = forms.CharField(
        label="Gazette address",
        required=False,
        widget=forms.TextInput({"placeholder": "broker.example.com:8080"}),
        help_text="Leave it empty for a standalone region. Unlinking keeps the journals.",
    )
    writable = forms.BooleanField(label="Write changes through to the cluster", required=False)


class RegionForm(LinkForm):
    approval_over = forms.IntegerField(
        label="Ask a second person past this many journals",
        required=False,
        min_value=0,
        help_text="Leave it empty for no approvals. Only a shell can raise it or empty it again.",
    )


class NewRegionForm(LinkForm):
    name = forms.CharField()
    field_order = ["name"]


@view(REGIONS)
def region_list(page: Page) -> HttpResponse:
    rows = [
        (region, capped_count(Search(region, page.actor).journals), link_status(region), is_paused(region))
        for region in page.regions
    ]
    return page.render("regions", rows=rows)


@view(REGIONS, get=Role.ADMIN, post=Role.ADMIN)
def add(page: Page) -> HttpResponse:
    form = NewRegionForm(page.posted, {})
    if form.is_valid():
        with errors_shown_on(form):
            return page.done(
                f"Region {add_region(**form.cleaned_data, actor=page.actor)} is added.", REGIONS.route
            )
    return page.render("form", "New region", form=form, submit="Add region")


@view(REGIONS, post=Role.ADMIN)
def change(page: Page, pk: int) -> HttpResponse:
    region = found(visible_regions(page.actor), pk)
    form = RegionForm(page.posted, _values(region))
    form.fields["gazette_address"].disabled = bool(region.keys_from)
    if form.is_valid():
        with errors_shown_on(form), locked(region) as current:
            form.require_unchanged(_values(current))
            changes = {name: form.cleaned_data[name] for name in form.changed_data}
            if "approval_over" in changes:
                set_threshold(current, changes.pop("approval_over"), actor=page.actor)
            edit_region(current, **changes, actor=page.actor)
            return page.done(f"Region {region} is saved.", "journals_region_change", pk)
    return page.render(
        "region",
        region.name,
        region=region,
        form=form,
        link=(link := link_status(region)),
        can_retry=link and not guards_own_journals(link),
        can_pause=page.can_operate and page.actor.reaches_all_of(region),
        usage_note=sweep_note(region, Sweep.objects.of(region)),
        consumers=[(each, problem_of(each)) for each in region.consumers.all()] if region.is_linked else [],
        paused=is_paused(region),
        pause=describe_pause(region),
        removable=region.name != DEFAULT_REGION,
    )


def _values(region: Region) -> dict[str, object]:
    return {name: getattr(region, name) for name in LinkForm.base_fields} | {
        "approval_over": threshold_of(region)
    }


@view(REGIONS, get=None, post=Role.ADMIN)
def remove_consumer(page: Page, pk: int) -> HttpResponse:
    region, address = found(visible_regions(page.actor), pk), page.request.POST.get("consumer", "")
    remove_consumers(region, [address], actor=page.actor)
    return page.done(f"Consumer {address} is removed.", "journals_region_change", pk)


@view(REGIONS, get=None, post=Role.OPERATOR)
def resume(page: Page, pk: int) -> HttpResponse:
    return page.done(resume_region(found(visible_regions(page.actor), pk), actor=page.actor), REGIONS.route)


def _button(role: Role, outcome: str, act: Callable[[Page, Region], object]) -> Callable[..., HttpResponse]:
    @view(REGIONS, get=None, post=role)
    def press(page: Page, pk: int) -> HttpResponse:
        region = found(visible_regions(page.actor), pk)
        act(page, region)
        return page.done(outcome.format(region), REGIONS.route)

    return press


pause = _button(
    Role.OPERATOR, "Lifecycle is paused in {}.", lambda page, it: pause_region(it, actor=page.actor)
)
accept = _button(
    Role.ADMIN,
    "Region {} will take the cluster's journals.",
    lambda page, it: accept_link(it, actor=page.actor),
)
retry = _button(
    Role.ADMIN, "Region {} will look at its cluster again.", lambda page, it: retry_link(it, actor=page.actor)
)
remove = _button(Role.ADMIN, "Region {} is removed.", lambda page, it: remove_region(it, actor=page.actor))


PAGES: Routes = {
    Region: [
        ("", region_list, "journals_region_changelist"),
        ("add/", add, "journals_region_add"),
        ("<int:pk>/change/", change, "journals_region_change"),
        ("<int:pk>/pause/", pause, "pause_region"),
        ("<int:pk>/resume/", resume, "resume_region"),
        ("<int:pk>/accept/", accept, "accept_link"),
        ("<int:pk>/retry/", retry, "retry_link"),
        ("<int:pk>/consumers/remove/", remove_consumer, "remove_consumer"),
        ("<int:pk>/delete/", remove, "journals_region_delete"),
    ],
}
