from tests.api.cases import POLICY, Case


def cases(team):
    policy_file = f"name: {team}\nselector: team={team}\naction: hold".encode()
    return {
        "list_policies": Case("viewer", "GET", "policies/", queries=5),
        "create_policy": Case("operator", "POST", "policies/", {**POLICY, "selector": "env=qa"}),
        "get_policy": Case("viewer", "GET", f"policies/{team}/", queries=6),
        "edit_policy": Case("operator", "PATCH", f"policies/{team}/", {"enabled": False}),
        "delete_policy": Case("operator", "DELETE", f"policies/{team}/"),
        "resume_policy": Case("operator", "POST", f"policies/{team}/resume/"),
        "adopt_policy": Case("operator", "POST", f"policies/{team}/adopt/"),
        "list_policy_journals": Case(
            "viewer", "GET", f"policies/{team}/journals/?standing=exempt", queries=6
        ),
        "retry_policy": Case("operator", "POST", f"policies/{team}/retry/", {"all": True}),
        "lift_exemptions": Case("operator", "POST", f"policies/{team}/lift/", {"all": True}),
        "forecast_policy": Case("viewer", "GET", f"policies/{team}/forecast/", queries=10),
        "forecast_draft": Case("operator", "POST", "policy-forecast/", POLICY),
        "export_policies": Case("viewer", "GET", "policy-file/", queries=5),
        "import_policies": Case("operator", "POST", "policy-file/", policy_file),
    }
