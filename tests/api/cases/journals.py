from tests.api.cases import Case
from tests.api.client import document


def cases(team):
    orders = f"{team}/orders"
    batch = {"journals": [document(f"{team}/new", team=team)]}
    return {
        "list_journals": Case("viewer", "GET", "journals/", queries=6),
        "create_journal": Case("operator", "POST", "journals/", batch["journals"][0]),
        "get_journal": Case("viewer", "GET", f"journals/{orders}", queries=6),
        "put_journal": Case(
            "operator", "PUT", f"journals/{orders}", document(orders, team="shop") | {"mod_revision": -1}
        ),
        "delete_journal": Case("operator", "DELETE", f"journals/{orders}"),
        "count_journals": Case("viewer", "GET", "counts/", queries=5),
        "list_labels": Case("viewer", "GET", "labels/", queries=5),
        "list_label_values": Case("viewer", "GET", "labels/values/?label=team", queries=5),
        "list_children": Case("viewer", "GET", "children/", queries=5),
    }
