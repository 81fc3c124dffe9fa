from tests.api.cases import Case


def cases(team):
    return {"run_command": Case("viewer", "POST", "/api/v1/commands/", {"arguments": ["list"]})}
