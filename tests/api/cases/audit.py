from tests.api.cases import Case


def cases(team):
    return {"search_audit_log": Case("admin", "GET", "/api/v1/audit/", queries=4)}
