"""One of everything for the team `shop`, and a request that succeeds for every call of the API."""

from contextlib import contextmanager

from django.contrib.auth.models import User
from django.db import transaction

from journals.models import Policy, Region
from journals.models.link import Link
from journals.subjects import declared_in
from tests.api import cases as subjects
from tests.api.cases import POLICY
from tests.api.client import Api, document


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
    for furnish_more in declared_in(subjects, "furnish"):
        ids |= furnish_more(api, team)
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


def cases(team):
    return {name: case for some in declared_in(subjects, "cases") for name, case in some(team).items()}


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
