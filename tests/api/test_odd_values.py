"""Values that a database or an encoder chokes on, in every parameter and field of every call."""

from urllib.parse import quote

import pytest
from drf_spectacular.generators import SchemaGenerator

from tests.api.world import undone

TEXTS = ["a\0b", "a\ud800b", "9" * 5000, "9999-12-31T23:59-23:00", "106751d"]
VALUES = [*TEXTS, 10**30, ["a\0b"], {"labels": {"ab": "\0"}}]


def variants(document, call, path, body):
    for parameter in call.get("parameters", ()):
        for text in TEXTS:
            escaped = quote(text, safe="", errors="surrogatepass")
            if parameter["in"] == "query":
                yield f"{path.partition('?')[0]}?{parameter['name']}={escaped}", body
    for word in "rival/orders", "rival-region", "rival", "shop", "team":
        if word in path:
            for text in TEXTS:
                yield path.replace(word, quote(text, safe="", errors="surrogatepass")), body
    if isinstance(body, dict):
        name = call["requestBody"]["content"]["application/json"]["schema"]["$ref"].rpartition("/")[2]
        for field in document["components"]["schemas"][name]["properties"]:
            for value in VALUES:
                yield path, body | {field: value}
                if field == "update":
                    yield path, body | {field: value, "action": "update"}
                if field == "grace":
                    yield path, body | {field: value, "action": "delete", "after": value}
                if field in ("journals", "selector") and "journal" in body:
                    yield path, body | {field: value, "journal": None}


@pytest.mark.slow
def test_odd_values_never_fail_the_server(world):
    document = SchemaGenerator().get_schema(public=True)
    failures = []
    for call in (call for path in document["paths"].values() for call in path.values()):
        method, *request = world.request(call["operationId"], "rival")
        for path, body in variants(document, call, *request):
            with undone():
                response = world.users["admin"].send(method, path, body)
                response.getvalue()
                if response.status_code >= 500:
                    failures.append(ascii((method, path[:100], body))[:250])
    assert failures == [], "\n".join(failures)
