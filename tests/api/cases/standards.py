from journals.control.standards import save_standard
from journals.models import Region
from tests.api.cases import Case
from tests.support.journals import TESTER

STANDARD = {"name": "new", "selector": "env=prod", "require": "replication>=3"}


def furnish(api, team):
    fields = {"name": team, "selector": f"team={team}", "require": "replication>=2, age>1d"}
    save_standard(Region.objects.get(name="default"), fields, actor=TESTER)
    return {}


def cases(team):
    return {
        "list_standards": Case("viewer", "GET", "standards/", queries=5),
        "create_standard": Case("admin", "POST", "standards/", STANDARD),
        "get_standard": Case("viewer", "GET", f"standards/{team}/", queries=5),
        "edit_standard": Case("admin", "PATCH", f"standards/{team}/", {"require": "replication>=4"}),
        "delete_standard": Case("admin", "DELETE", f"standards/{team}/"),
        "list_breaches": Case("viewer", "GET", f"breaches/?standard={team}", queries=10),
        "export_standards": Case("viewer", "GET", "standard-file/", queries=5),
        "import_standards": Case("admin", "POST", "standard-file/", b"standards: [%a]" % STANDARD),
    }
