from tests.api.cases import Case


def cases(team):
    return {
        "list_history": Case("viewer", "GET", "history/", queries=5),
        "restore": Case("operator", "POST", "history/restore/", {"journal": f"{team}/gone"}),
        "undo_revision": Case("operator", "POST", "history/undo/", lambda ids: {"revision": ids["revision"]}),
    }
