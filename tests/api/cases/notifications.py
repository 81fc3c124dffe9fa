from django.test import override_settings

from tests.api.cases import Case


def furnish(api, team):
    with override_settings(ALMANAC_CHANNELS={"oncall": "json://127.0.0.1:9"}):
        route = {"name": team, "selector": f"team={team}", "channel": "oncall", "events": ["link.stopped"]}
        api.post("routes/", route)
    return {}


def cases(team):
    route = {"name": "new", "selector": "", "channel": "oncall"}
    return {
        "list_channels": Case("viewer", "GET", "/api/v1/channels/", queries=4),
        "list_routes": Case("viewer", "GET", "routes/", queries=5),
        "create_route": Case("operator", "POST", "routes/", route),
        "edit_route": Case("operator", "PATCH", f"routes/{team}/", {"events": ["policy.paused"]}),
        "delete_route": Case("operator", "DELETE", f"routes/{team}/"),
        "test_route": Case("operator", "POST", f"routes/{team}/test/"),
    }
