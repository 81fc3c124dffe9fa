"""The same features through each interface. A method that an interface lacks is left out of its column."""

import re
from collections.abc import Sequence
from typing import Any

import requests

from benchmarks.admin_harness import signed_in
from journals.client import Client
from journals.spec.documents import spec_to_dict
from journals.spec.edits import Edit, request_from_edits
from journals.spec.trees import write_tree
from tests.support.grpc_stub import Stub, make_token
from tests.support.installation import Installation
from tests.support.rest import Rest
from tests.support.servers import wait_until


def tree_of(edits: Sequence[Edit]) -> str:
    return write_tree((edit.spec, 0) for edit in sorted(edits, key=lambda edit: edit.name) if edit.spec)


class Shell:
    """Each call is a new process, so its times include starting Python and Django."""

    def __init__(self, installation: Installation) -> None:
        self._run = installation.run

    def search(self, selector: str) -> None:
        self._run("journals", "list", "-l", selector, "-o", "json")

    def export_json(self) -> None:
        self.search("")

    def export_yaml(self) -> None:
        self._run("journals", "list", "-o", "yaml")

    def plan_tree(self, region: str, tree: str) -> None:
        self._run("journals", "apply", "-", "--plan", "--region", region, stdin=tree)

    def apply_tree(self, region: str, tree: str) -> None:
        self._run("journals", "apply", "-", "--region", region, stdin=tree)

    def create(self, edits: Sequence[Edit]) -> None:
        self.apply_tree("default", tree_of(edits))

    def schedule(self, name: str) -> None:
        self._run("journals", "schedule", name, "freeze", "--after", "7d")

    def cancel(self, name: str) -> None:
        self._run("journals", "cancel", name, "freeze")

    def history(self, name: str) -> None:
        self._run("journals", "history", name)

    def preview(self, selector: str) -> None:
        self._run("journals", "schedule", "-l", selector, "freeze", "--preview")

    def freeze(self, selector: str) -> None:
        self._run("journals", "schedule", "-l", selector, "freeze")

    def simulate(self, policy: dict[str, Any]) -> None:
        self._run("policies", "simulate", policy["name"])


class Api:
    def __init__(self, url: str, token: str) -> None:
        self._url, self._token = url, token
        self.rest = Rest(url, token)

    def search(self, selector: str) -> None:
        self.rest.get("journals/", selector=selector)

    def export_json(self) -> None:
        self.rest.call("GET", "export/")

    def export_yaml(self) -> None:
        self.rest.call("GET", "export/?format=yaml")

    def plan_tree(self, region: str, tree: str) -> None:
        self._send_tree("plan/", region, tree)

    def apply_tree(self, region: str, tree: str) -> None:
        self._send_tree("apply/", region, tree)

    def _send_tree(self, path: str, region: str, tree: str) -> None:
        rest = Rest(self._url, self._token, region)
        rest.call("POST", path, data=tree.encode(), headers={"Content-Type": "application/yaml"})

    def create(self, edits: Sequence[Edit]) -> None:
        self.rest.post("apply/", journals=[spec_to_dict(edit.spec) for edit in edits if edit.spec])

    def schedule(self, name: str) -> None:
        self.rest.post("transitions/", journal=name, action="freeze", after="7d")

    def cancel(self, name: str) -> None:
        self.rest.post("transitions/cancel/", journal=name, action="freeze")

    def history(self, name: str) -> None:
        self.rest.get("history/", journal=name)

    def preview(self, selector: str) -> None:
        self.rest.post("transitions/", selector=selector, action="freeze", preview=True)

    def freeze(self, selector: str) -> None:
        self.wait_for(self.rest.post("transitions/", selector=selector, action="freeze")["operation"]["id"])

    def wait_for(self, operation: object) -> None:
        wait_until(lambda: self.rest.get(f"operations/{operation}/")["finished_at"], 600)

    def simulate(self, policy: dict[str, Any]) -> None:
        self.rest.get(f"policies/{policy['name']}/forecast/")


class Admin:
    def __init__(self, url: str, password: str, api: Api) -> None:
        self._session, self._base, self._api = signed_in(url, password), f"{url}/admin/journals/", api

    def _page(
        self, path: str, form: dict[str, str] | None = None, files: Any = None, **query: str
    ) -> requests.Response:
        response = self._session.request(
            "GET" if form is None else "POST",
            self._base + path,
            params=query,
            data=form,
            files=files,
            headers={"X-CSRFToken": self._session.cookies["csrftoken"]},
        )
        response.raise_for_status()
        if form and "go" in form and not response.history:
            raise RuntimeError(f"the form at {path} was not accepted")
        return response

    def search(self, selector: str) -> None:
        self._page("journal/", selector=selector)

    def export_yaml(self) -> None:
        self._page("journal/export/")

    def plan_tree(self, region: str, tree: str) -> None:
        page = self._page("journal/import/", {}, {"file": tree}, region=region)
        [self._fingerprint] = re.findall(r'name="confirmed" value="(\w+)"', page.text)

    def apply_tree(self, region: str, tree: str) -> None:
        page = self._page("journal/import/", {"confirmed": self._fingerprint}, {"file": tree}, region=region)
        if not page.history:
            raise RuntimeError("the import was not applied")

    def schedule(self, name: str) -> None:
        self._page("journal/action/", {"go": "", "action": "freeze", "after": "7d"}, journal=name)

    def cancel(self, name: str) -> None:
        preview = self._page("journal/action/", journal=name, action="cancel")
        [previewed] = re.findall(r'name="previewed" value="([^"]+)"', preview.text)
        self._page("journal/action/", {"go": "", "action": "cancel", "previewed": previewed}, journal=name)

    def history(self, name: str) -> None:
        self._page("change/", journal=name)

    def preview(self, selector: str) -> str:
        page = self._page("journal/action/", {"go": "", "all": "on", "action": "freeze"}, selector=selector)
        return page.url.split("/")[-3]

    def freeze(self, selector: str) -> None:
        operation = self.preview(selector)
        self._page(f"operation/{operation}/confirm/", {})
        self._api.wait_for(operation)

    def simulate(self, policy: dict[str, Any]) -> None:
        self._page(f"policy/{policy['id']}/forecast/")


class Grpc:
    """grpcio's client, decoding every message."""

    def __init__(self, address: str) -> None:
        self._stub = Stub(address)

    def search(self, selector: str) -> None:
        for _ in self._stub.list_v2(selector, batched=True):
            pass

    def export_json(self) -> None:
        self.search("")

    def create(self, edits: Sequence[Edit]) -> None:
        if self._stub.apply(request_from_edits(edits)).status:
            raise RuntimeError("the journals exist already")


class Python:
    def __init__(self, address: str) -> None:
        client = Client(address, make_token())
        self.search, self.export_json, self.create = client.list, client.list, client.apply
