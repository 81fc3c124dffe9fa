from tests.api.cases import Case


def cases(team):
    return {
        "list_selectors": Case("viewer", "GET", "selectors/", queries=5),
        "create_selector": Case("operator", "POST", "selectors/", {"name": "new", "selector": "env=qa"}),
        "get_selector": Case("viewer", "GET", f"selectors/{team}/", queries=5),
        "edit_selector": Case("operator", "PATCH", f"selectors/{team}/", {"description": "ours"}),
        "delete_selector": Case("operator", "DELETE", f"selectors/{team}/"),
    }
