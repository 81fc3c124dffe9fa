from tests.api.cases import Case


def cases(team):
    return {
        "list_operations": Case("viewer", "GET", "operations/", queries=5),
        "get_operation": Case("viewer", "GET", "operations/{finished}/", queries=7),
        "list_outcomes": Case("viewer", "GET", "operations/{finished}/outcomes/", queries=6),
        "confirm_operation": Case("operator", "POST", "operations/{previewed}/confirm/"),
        "stop_operation": Case("operator", "POST", "operations/{previewed}/stop/"),
        "undo_operation": Case("operator", "POST", "operations/{finished}/undo/"),
    }
