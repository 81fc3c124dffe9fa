from tests.api.cases import Case


def cases(team):
    return {
        "get_me": Case("none", "GET", "/api/v1/me/", queries=3),
        "list_users": Case("admin", "GET", "/api/v1/users/", queries=5),
        "create_user": Case("admin", "POST", "/api/v1/users/", {"name": "new"}),
        "get_user": Case("admin", "GET", "/api/v1/users/shop/", queries=5),
        "edit_user": Case("admin", "PATCH", "/api/v1/users/shop/", {"groups": ["admin"]}),
        "list_groups": Case("admin", "GET", "/api/v1/groups/", queries=4),
        "create_group": Case("admin", "POST", "/api/v1/groups/", {"name": "new"}),
        "delete_group": Case("admin", "DELETE", "/api/v1/groups/team/"),
        "list_grants": Case("admin", "GET", "/api/v1/grants/", queries=5),
        "create_grant": Case(
            "admin", "POST", "/api/v1/grants/", {"user": "shop", "all_regions": True, "selector": ""}
        ),
        "delete_grant": Case("admin", "DELETE", "/api/v1/grants/{grant}/"),
        "list_tokens": Case("viewer", "GET", "/api/v1/tokens/", queries=4),
        "create_token": Case("admin", "POST", "/api/v1/tokens/", {"user": "shop"}),
        "create_grpc_token": Case("admin", "POST", "/api/v1/grpc-tokens/", {}),
        "revoke_token": Case("viewer", "DELETE", "/api/v1/tokens/{key}/"),
    }
