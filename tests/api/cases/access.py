from datetime import timedelta

from axes.models import AccessAttempt

from journals.access.grpc_tokens import issue_grpc_token
from journals.access.keys import auth_keys
from journals.access.users import add_user
from journals.spec.tokens import verify
from tests.api.cases import Case
from tests.support.journals import TESTER


def furnish(api, team):
    name = f"{team}-locked"
    add_user(name, actor=TESTER)
    AccessAttempt.objects.create(username=name, ip_address="127.0.0.1", failures_since_start=5)
    return {"grpc_key": verify(issue_grpc_token(timedelta(days=30), actor=TESTER), auth_keys()).key}


def cases(team):
    return {
        "get_me": Case("none", "GET", "/api/v1/me/", queries=3),
        "list_users": Case("admin", "GET", "/api/v1/users/", queries=5),
        "create_user": Case("admin", "POST", "/api/v1/users/", {"name": "new"}),
        "get_user": Case("admin", "GET", "/api/v1/users/shop/", queries=7),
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
        "list_grpc_tokens": Case("admin", "GET", "/api/v1/grpc-tokens/", queries=7),
        "revoke_grpc_token": Case("admin", "DELETE", "/api/v1/grpc-tokens/{grpc_key}/"),
        "link_user": Case("admin", "PUT", "/api/v1/users/shop/identity/", {"subject": "00u1"}),
        "list_lockouts": Case("admin", "GET", "/api/v1/lockouts/", queries=4),
        "end_lockout": Case("admin", "DELETE", f"/api/v1/lockouts/{team}-locked/"),
        "revoke_token": Case("viewer", "DELETE", "/api/v1/tokens/{key}/"),
    }
