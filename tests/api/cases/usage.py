from tests.api.cases import Case


def cases(team):
    return {
        "get_usage": Case("viewer", "GET", "usage/", queries=7),
        "list_usage_totals": Case("viewer", "GET", "usage/totals/?by=team", queries=7),
        "list_daily_usage": Case("viewer", "GET", "usage/daily/", queries=6),
        "get_journal_usage": Case("viewer", "GET", f"usage/journals/{team}/orders", queries=7),
    }
