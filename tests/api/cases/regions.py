from tests.api.cases import Case


def cases(team):
    region = "/api/v1/regions/rival-region/"
    return {
        "list_regions": Case("viewer", "GET", "/api/v1/regions/", queries=4),
        "create_region": Case("admin", "POST", "/api/v1/regions/", {"name": "new"}),
        "get_region": Case("viewer", "GET", "", queries=8),
        "edit_region": Case("admin", "PATCH", region, {"gazette_address": ""}),
        "delete_region": Case("admin", "DELETE", region),
        "accept_link": Case("admin", "POST", f"{region}link/accept/"),
        "retry_link": Case("admin", "POST", f"{region}link/retry/"),
        "pause_region": Case("operator", "POST", "pause/"),
        "resume_region": Case("operator", "POST", "resume/"),
    }
