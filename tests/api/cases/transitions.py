from tests.api.cases import Case


def cases(team):
    orders = f"{team}/orders"
    return {
        "list_transitions": Case("viewer", "GET", "transitions/", queries=5),
        "schedule": Case("operator", "POST", "transitions/", {"journal": orders, "action": "hold"}),
        "cancel": Case("operator", "POST", "transitions/cancel/", {"journal": orders, "action": "suspend"}),
        "explain": Case("viewer", "GET", f"transitions/explain/?journal={orders}", queries=9),
        "count_due": Case("viewer", "GET", "transitions/due/", queries=5),
        "cancel_transition": Case("operator", "DELETE", "transitions/{timer}/"),
        "run_transition": Case("operator", "POST", "transitions/{timer}/run/"),
    }
