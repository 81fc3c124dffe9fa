"""The admin's sections, and addresses that stay within a region."""

from contextlib import suppress
from functools import lru_cache
from typing import Any, NamedTuple
from urllib.parse import urlencode

from django.urls import NoReverseMatch, get_script_prefix, reverse

from journals.access.actors import Actor, Role
from journals.access.users import actor_for
from journals.models import DEFAULT_REGION, Region


class Section(NamedTuple):
    title: str
    icon: str
    route: str
    role: Role = Role.VIEWER
    by_region: bool = True
    # Only for someone whose grants reach every journal of the region.
    whole_region: bool = False


# Django's own pages read any parameter as a filter, so a cookie carries the region through them.
REGION_COOKIE = "almanac_region"
_DJANGO_ROUTES = ("auth_", "lifecycle_", "journals_grant_", "login", "logout", "password_")

DASHBOARD = Section("Dashboard", "space_dashboard", "dashboard", by_region=False)
JOURNALS = Section("Journals", "library_books", "journals_journal_changelist")
USAGE = Section("Usage", "data_usage", "usage")
SELECTORS = Section("Saved selectors", "bookmarks", "journals_selector_changelist")
IMPORT = Section("Import YAML", "upload_file", "import")
HISTORY = Section("History", "history", "journals_change_changelist")
DELETED = Section("Deleted journals", "restore_from_trash", "deleted_journals")
UPCOMING = Section("Upcoming", "schedule", "upcoming")
OPERATIONS = Section("Operations", "stacks", "journals_operation_changelist")
APPROVALS = Section("Approvals", "how_to_reg", "journals_approval_changelist")
POLICIES = Section("Policies", "policy", "journals_policy_changelist")
STANDARDS = Section("Standards", "rule", "journals_standard_changelist")
RECEIPTS = Section("Receipts", "receipt_long", "journals_receipt_changelist")
STORES = Section("Stores", "database", "journals_store_changelist", whole_region=True)
AUTHORS = Section("Authors", "assignment_ind", "authors", by_region=False)
NOTIFICATIONS = Section("Notifications", "notifications", "journals_route_changelist")
AUDIT = Section("Audit log", "fact_check", "journals_auditentry_changelist", Role.ADMIN, by_region=False)
REGIONS = Section("Regions", "public", "journals_region_changelist", by_region=False)
TOKENS = Section("Tokens", "key", "tokens", by_region=False)
SCHEDULER = Section("Scheduler", "timer", "lifecycle_transition_changelist", Role.ADMIN, by_region=False)

_GROUPS = {
    "": [DASHBOARD],
    "Catalog": [JOURNALS, USAGE, SELECTORS, IMPORT, STANDARDS, HISTORY, DELETED],
    "Lifecycle": [UPCOMING, OPERATIONS, APPROVALS, POLICIES, RECEIPTS, AUTHORS],
    "Settings": [REGIONS, STORES, NOTIFICATIONS, SCHEDULER],
    "Access": [
        TOKENS,
        Section("Users", "person", "auth_user_changelist", Role.ADMIN, by_region=False),
        Section("Groups", "group", "auth_group_changelist", Role.ADMIN, by_region=False),
        Section("Grants", "lock_open", "journals_grant_changelist", Role.ADMIN, by_region=False),
        AUDIT,
    ],
}
# These open when one of their pages is shown.
_FOLDED = ("Settings", "Access")


def actor_of(request: Any) -> Actor:
    if not hasattr(request, "actor"):
        request.actor = actor_for(request.user)
    return request.actor


def encode_query(**query: object) -> str:
    """The default region and empty parameters are left out."""
    if str(query.get("region")) == DEFAULT_REGION:
        del query["region"]
    return urlencode({key: value for key, value in query.items() if value}, safe="/,=")


def address(route: str, /, *arguments: object, **query: object) -> str:
    if route.startswith(_DJANGO_ROUTES):
        query.pop("region", None)
    text = encode_query(**query)
    return _path(get_script_prefix(), route, arguments) + (text and f"?{text}")


@lru_cache(maxsize=1024)
def _path(script_prefix: str, route: str, arguments: tuple[object, ...]) -> str:
    """A list asks for the same few on every row. The prefix is part of the key because `reverse` adds it."""
    return reverse(f"admin:{route}", args=arguments)


def sidebar(request: Any) -> list[dict[str, Any]]:
    """For Unfold's SIDEBAR["navigation"] setting."""
    actor = actor_of(request)
    current, region = getattr(request, "place", (None, request.COOKIES.get(REGION_COOKIE)))
    reaches_all = actor.reaches_all_of(Region(name=str(region or DEFAULT_REGION)))

    def is_offered(section: Section) -> bool:
        return actor.has_role(section.role) and (reaches_all or not section.whole_region)

    def item(section: Section) -> dict[str, Any]:
        link = address(section.route, region=region)
        active = section == current if current else request.path.startswith(address(section.route))
        return {"title": section.title, "icon": section.icon, "link": link, "active": active}

    groups = {title: list(map(item, filter(is_offered, sections))) for title, sections in _GROUPS.items()}
    with suppress(NoReverseMatch):  # a project that embeds the admin may leave out the API
        groups["Access"].append(
            {"title": "REST API", "icon": "api", "link": reverse("api:docs"), "active": False}
        )
    return [
        {"title": title, "items": items, "collapsible": title in _FOLDED} for title, items in groups.items()
    ]
