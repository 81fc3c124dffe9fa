"""One of everything for the team `shop`, and a request that succeeds for every call of the API."""

from contextlib import contextmanager
from typing import NamedTuple

from django.contrib.auth.models import User
from django.db import transaction

from journals.models import Policy, Region
from journals.models.link import Link
from tests.api.client import Api, document

POLICY = {"name": "new", "selector": "team in (shop, rival)", "action": "freeze", "after": "7d"}


@contextmanager
def undone():
    with transaction.atomic():
        yield
        transaction.set_rollback(True)


def furnish(api, team, timeline):
    """Journals, history, transitions, operations, a selector and a policy. Returns their ids."""
    names = [f"{team}/{topic}" for topic in ("gone", "orders", "refunds")]
    batch = {"journals": [document(name, team=team, **{f"{team}-label": team}) for name in names]}
    ids = {"revision": api.post("apply/", batch)["revision"]}
    api.post("apply/", {"journals": [{"name": names[0], "delete": True, "mod_revision": -1}]})
    later = {"selector": f"team={team}", "action": "suspend", "after": "1d"}
    ids["finished"] = api.post("transitions/", later)["operation"]["id"]
    ids["previewed"] = api.post("transitions/", {**later, "preview": True})["operation"]["id"]
    api.post("selectors/", {"name": team, "selector": f"team={team}"})
    api.post("policies/", {**POLICY, "name": team, "selector": f"team={team}", "enabled": True})
    timeline.settle()
    Policy.objects.filter(name=team).update(paused_reason="past its cap")
    ids["timer"] = api.get(f"transitions/?journal={names[1]}")["results"][0]["id"]
    return ids


def furnish_administration(admin):
    admin.post("/api/v1/regions/", {"name": "rival-region"})
    admin.post("/api/v1/groups/", {"name": "team"})
    # A stopped link, in a region that nothing follows.
    Link.objects.create(
        region=Region.objects.get(name="rival-region"), stopped="replaced", offered_cluster_id=1
    )
    grant = {"group": "team", "all_regions": True, "selector": ""}
    return {"grant": admin.post("/api/v1/grants/", grant)["id"]}


class Case(NamedTuple):
    role: str
    method: str
    path: str
    body: object = None
    # For a read, with the four or fewer that find the token, the actor and the region.
    queries: int = 0


def cases(team):
    """By operation id. A path's {names} are the ids that the functions above return."""
    orders = f"{team}/orders"
    batch = {"journals": [document(f"{team}/new", team=team)]}
    policy_file = f"name: {team}\nselector: team={team}\naction: hold".encode()
    region = "/api/v1/regions/rival-region/"
    return {
        "list_regions": Case("viewer", "GET", "/api/v1/regions/", queries=4),
        "create_region": Case("admin", "POST", "/api/v1/regions/", {"name": "new"}),
        "get_region": Case("viewer", "GET", "", queries=6),
        "edit_region": Case("admin", "PATCH", region, {"gazette_address": ""}),
        "delete_region": Case("admin", "DELETE", region),
        "accept_link": Case("admin", "POST", f"{region}link/accept/"),
        "retry_link": Case("admin", "POST", f"{region}link/retry/"),
        "pause_region": Case("operator", "POST", "pause/"),
        "resume_region": Case("operator", "POST", "resume/"),
        "list_journals": Case("viewer", "GET", "journals/", queries=5),
        "create_journal": Case("operator", "POST", "journals/", batch["journals"][0]),
        "get_journal": Case("viewer", "GET", f"journals/{orders}", queries=5),
        "put_journal": Case(
            "operator", "PUT", f"journals/{orders}", document(orders, team="shop") | {"mod_revision": -1}
        ),
        "delete_journal": Case("operator", "DELETE", f"journals/{orders}"),
        "apply": Case("operator", "POST", "apply/", batch),
        "plan": Case("viewer", "POST", "plan/", batch),
        "export": Case("viewer", "GET", "export/", queries=5),
        "count_journals": Case("viewer", "GET", "counts/", queries=5),
        "list_labels": Case("viewer", "GET", "labels/", queries=5),
        "list_label_values": Case("viewer", "GET", "labels/values/?label=team", queries=5),
        "list_children": Case("viewer", "GET", "children/", queries=5),
        "list_selectors": Case("viewer", "GET", "selectors/", queries=5),
        "create_selector": Case("operator", "POST", "selectors/", {"name": "new", "selector": "env=qa"}),
        "get_selector": Case("viewer", "GET", f"selectors/{team}/", queries=5),
        "edit_selector": Case("operator", "PATCH", f"selectors/{team}/", {"description": "ours"}),
        "delete_selector": Case("operator", "DELETE", f"selectors/{team}/"),
        "list_transitions": Case("viewer", "GET", "transitions/", queries=5),
        "schedule": Case("operator", "POST", "transitions/", {"journal": orders, "action": "hold"}),
        "cancel": Case("operator", "POST", "transitions/cancel/", {"journal": orders, "action": "suspend"}),
        "explain": Case("viewer", "GET", f"transitions/explain/?journal={orders}", queries=9),
        "count_due": Case("viewer", "GET", "transitions/due/", queries=5),
        "cancel_transition": Case("operator", "DELETE", "transitions/{timer}/"),
        "run_transition": Case("operator", "POST", "transitions/{timer}/run/"),
        "list_operations": Case("viewer", "GET", "operations/", queries=5),
        "get_operation": Case("viewer", "GET", "operations/{finished}/", queries=5),
        "list_outcomes": Case("viewer", "GET", "operations/{finished}/outcomes/", queries=6),
        "confirm_operation": Case("operator", "POST", "operations/{previewed}/confirm/"),
        "stop_operation": Case("operator", "POST", "operations/{previewed}/stop/"),
        "undo_operation": Case("operator", "POST", "operations/{finished}/undo/"),
        "list_policies": Case("viewer", "GET", "policies/", queries=5),
        "create_policy": Case("operator", "POST", "policies/", {**POLICY, "selector": "env=qa"}),
        "get_policy": Case("viewer", "GET", f"policies/{team}/", queries=5),
        "edit_policy": Case("operator", "PATCH", f"policies/{team}/", {"enabled": False}),
        "delete_policy": Case("operator", "DELETE", f"policies/{team}/"),
        "resume_policy": Case("operator", "POST", f"policies/{team}/resume/"),
        "forecast_policy": Case("viewer", "GET", f"policies/{team}/forecast/", queries=10),
        "forecast_draft": Case("operator", "POST", "policy-forecast/", POLICY),
        "export_policies": Case("viewer", "GET", "policy-file/", queries=5),
        "import_policies": Case("operator", "POST", "policy-file/", policy_file),
        "list_history": Case("viewer", "GET", "history/", queries=5),
        "restore": Case("operator", "POST", "history/restore/", {"journal": f"{team}/gone"}),
        "undo_revision": Case("operator", "POST", "history/undo/", lambda ids: {"revision": ids["revision"]}),
        "get_me": Case("none", "GET", "/api/v1/me/", queries=3),
        "list_users": Case("admin", "GET", "/api/v1/users/", queries=5),
        "create_user": Case("admin", "POST", "/api/v1/users/", {"name": "new"}),
        "get_user": Case("admin", "GET", "/api/v1/users/shop/", queries=5),
        "edit_user": Case("admin", "PATCH", "/api/v1/users/shop/", {"groups": ["admin"]}),
        "list_groups": Case("admin", "GET", "/api/v1/groups/", queries=4),
        "create_group": Case("admin", "POST", "/api/v1/groups/", {"name": "new"}),
        "delete_group": Case("admin", "DELETE", "/api/v1/groups/team/"),
        "list_grants": Case("admin", "GET", "/api/v1/grants/", queries=5),
        "create_grant": Case(
            "admin", "POST", "/api/v1/grants/", {"user": "shop", "all_regions": True, "selector": ""}
        ),
        "delete_grant": Case("admin", "DELETE", "/api/v1/grants/{grant}/"),
        "list_tokens": Case("viewer", "GET", "/api/v1/tokens/", queries=4),
        "create_token": Case("admin", "POST", "/api/v1/tokens/", {"user": "shop"}),
        "create_grpc_token": Case("admin", "POST", "/api/v1/grpc-tokens/", {}),
        "revoke_token": Case("viewer", "DELETE", "/api/v1/tokens/{key}/"),
    }


class World:
    """`shop` is an admin limited to the team shop. All that belongs to others has "rival" in its name."""

    def __init__(self, timeline):
        self.timeline = timeline
        self.users = {role: Api(f"rival-{role}", role) for role in ("viewer", "operator", "admin")}
        self.users["none"] = Api("rival-none", "viewer")
        User.objects.get(username="rival-none").groups.clear()
        self.shop = Api("shop", "admin", selector="team=shop")
        shared = furnish_administration(self.users["admin"])
        self.ids = {
            "shop": furnish(self.shop, "shop", timeline) | shared | {"key": self.shop.token[:15]},
            "rival": furnish(self.users["operator"], "rival", timeline) | shared,
        }
        self.ids["rival"]["key"] = self.users["viewer"].token[:15]

    def request(self, name, team):
        """The method, path and body."""
        case, ids = cases(team)[name], self.ids[team]
        return case.method, case.path.format(**ids), case.body(ids) if callable(case.body) else case.body
