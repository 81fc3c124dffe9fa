from django.conf import settings

from journals import clock
from journals.content.registry import add_store
from journals.models import Region
from journals.models.receipt import Receipt
from journals.models.store import Claim
from tests.api.cases import Case
from tests.support.journals import TESTER


def furnish(api, team):
    region, now = Region.objects.get(name="default"), clock.now()
    (root := settings.DATA_DIR / "store").mkdir(exist_ok=True)
    store = add_store(region, "file:///", actor=TESTER, root=str(root))
    Claim.objects.create(
        region=region, journal="moved", create_revision=2, place="file:///moved/", trusted=True
    )
    scopes = "team=shop" if team == "shop" else ""
    receipt = Receipt.objects.create(
        region=region, author=team, scopes=scopes, action="prune", started_at=now, updated_at=now
    )
    receipt.lines.create(journal=f"{team}/orders", create_revision=2)
    return {"store": store.pk, "receipt": receipt.pk}


def cases(team):
    return {
        "list_stores": Case("viewer", "GET", "stores/", queries=5),
        "delete_store": Case("admin", "DELETE", "/api/v1/regions/default/stores/{store}/"),
        "forget_folders": Case(
            "admin", "POST", "/api/v1/regions/default/stores/forget/", {"journal": "moved"}
        ),
        "list_orphans": Case("operator", "GET", "stores/orphans/", queries=6),
        "list_receipts": Case("viewer", "GET", "receipts/", queries=5),
        "get_receipt": Case("viewer", "GET", "receipts/{receipt}/", queries=8),
    }
