"""A client of the API for tests."""

import json

from django.test import Client

from journals.access.actors import Actor
from journals.access.api_tokens import issue_token
from journals.access.grants import add_grant
from journals.access.users import add_user
from tests.support.journals import TESTER

# An issuer with no rights to look up, so that a call takes the fewest queries.
SHELL = Actor.unlimited("shell:tester")
REGION = "/api/v1/regions/default/"


class Api:
    """Calls as one user. A relative path is in the default region; bytes are sent as YAML."""

    def __init__(self, name, *groups, selector=None):
        self.user = add_user(name, groups=groups, actor=TESTER)
        if selector is not None:
            limits = {"regions": ["default"], "all_regions": False, "selector": selector}
            add_grant(user=name, group=None, actor=TESTER, **limits)
        self.token = issue_token(self.user, actor=SHELL)[1]
        self.client = Client(headers={"Authorization": f"Bearer {self.token}"})

    def send(self, method, path, body=None, **headers):
        url = path if path.startswith(("/", "http")) else REGION + path
        if isinstance(body, bytes):
            return self.client.generic(method, url, body, "application/yaml", headers=headers)
        text = "" if body is None else json.dumps(body)
        return self.client.generic(method, url, text, "application/json", headers=headers)

    def ok(self, method, path, body=None, **headers):
        response = self.send(method, path, body, **headers)
        assert 200 <= response.status_code < 300, response.text
        return response.json() if response.content else None

    def get(self, path):
        return self.ok("GET", path)

    def post(self, path, body=None):
        return self.ok("POST", path, body)

    def refusal(self, method, path, body=None, **headers):
        """The first error, with the response's status."""
        response = self.send(method, path, body, **headers)
        return {"status": response.status_code, **response.json()["errors"][0]}

    def all(self, path, field):
        """One field of each result on every page."""
        values = []
        while path:
            page = self.get(path)
            values += [result[field] for result in page["results"]]
            path = page["next"]
        return values


def document(name, **labels):
    fragment = {"length": 1024, "compression_codec": "NONE", "refresh_interval": "1m"}
    pairs = [{"name": label, "value": value} for label, value in labels.items()]
    return {"name": name, "replication": 1, "fragment": fragment, "labels": pairs}
