from dataclasses import replace

from journals.access.rights import actor_for
from journals.models import Region
from tests.api.cases import Case
from tests.support.acting import act


def furnish(api, team):
    """A timer of someone who has left."""
    leaver = replace(actor_for(api.user), name=f"{team}-leaver")
    act(Region.objects.get(name="default"), "hold", f"{team}/refunds", after="300d", actor=leaver)
    return {}


def cases(team):
    return {
        "list_authors": Case("viewer", "GET", "/api/v1/authors/", queries=16),
        "get_work": Case("viewer", "GET", "/api/v1/authors/shop-leaver/", queries=10),
        "adopt_work": Case("operator", "POST", f"/api/v1/authors/{team}-leaver/adopt/"),
    }
