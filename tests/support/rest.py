"""The REST API over real HTTP, for tests and benchmarks."""

from typing import Any

import requests

from tests.support.installation import Installation


def admin_token(installation: Installation) -> str:
    installation.run("users", "add", "operator", "--group", "admin")
    return installation.run("token", "api", "operator").stdout.strip()


class Rest:
    def __init__(self, url: str, token: str, region: str = "default") -> None:
        self._base = f"{url}/api/v1/regions/{region}/"
        self._session = requests.Session()
        self._session.trust_env = False  # a proxy must not see loopback traffic
        self._session.headers["Authorization"] = f"Bearer {token}"

    def call(self, method: str, path: str, **options: Any) -> requests.Response:
        response = self._session.request(method, self._base + path, timeout=600, **options)
        if not response.ok:
            raise requests.HTTPError(f"{response.status_code}: {response.text[:500]}", response=response)
        return response

    def get(self, path: str, **query: Any) -> Any:
        return self.call("GET", path, params=query).json()

    def post(self, path: str, **body: Any) -> Any:
        return self.call("POST", path, json=body).json()
