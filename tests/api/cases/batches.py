from tests.api.cases import Case
from tests.api.client import document


def cases(team):
    batch = {"journals": [document(f"{team}/new", team=team)]}
    return {
        "apply": Case("operator", "POST", "apply/", batch),
        "plan": Case("viewer", "POST", "plan/", batch),
        "export": Case("viewer", "GET", "export/", queries=5),
    }
