"""A store's credentials, from the environment and nowhere else.

Given none, obstore would ask the cloud's metadata address, and delete as whatever the machine may.
"""

import os
from dataclasses import dataclass, field

from journals.stores.errors import Unreachable

# For each scheme, the sets of variables that will do, and obstore's name for each.
_WAYS = {
    "s3": [
        {"AWS_ACCESS_KEY_ID": "access_key_id", "AWS_SECRET_ACCESS_KEY": "secret_access_key"},
        {"AWS_WEB_IDENTITY_TOKEN_FILE": "web_identity_token_file", "AWS_ROLE_ARN": "role_arn"},
        {"AWS_CONTAINER_CREDENTIALS_RELATIVE_URI": "container_credentials_relative_uri"},
        {
            "AWS_CONTAINER_CREDENTIALS_FULL_URI": "container_credentials_full_uri",
            "AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE": "container_authorization_token_file",
        },
    ],
    "gs": [{"GOOGLE_APPLICATION_CREDENTIALS": "service_account"}],
    "azure": [{"AZURE_ACCOUNT_NAME": "account_name", "AZURE_ACCOUNT_KEY": "account_key"}],
    "azure-ad": [{"AZURE_CLIENT_ID": "client_id", "AZURE_CLIENT_SECRET": "client_secret"}],
}
_PUBLIC = ("account_name",)


@dataclass(frozen=True)
class Credentials:
    options: tuple[tuple[str, str], ...] = field(default=(), repr=False)

    def hide(self, text: str) -> str:
        """A store may repeat the key that it refuses."""
        for name, value in self.options:
            if name not in _PUBLIC:
                text = text.replace(value, "[hidden]")
        return text


def read_credentials(scheme: str, keys_from: str) -> Credentials:
    """With `keys_from`, each variable's name starts with it: EU gives EU_AWS_ACCESS_KEY_ID."""
    if scheme == "file":
        return Credentials()
    prefix, ways = (f"{keys_from}_", _WAYS[scheme][:1]) if keys_from else ("", _WAYS[scheme])
    for way in ways:
        options = {option: os.environ.get(prefix + name, "").strip() for name, option in way.items()}
        if not all(options.values()):
            continue
        if "access_key_id" in options and (token := os.environ.get(f"{prefix}AWS_SESSION_TOKEN", "").strip()):
            options["token"] = token
        if not all(value.isprintable() for value in options.values()):
            raise Unreachable("its credentials contain a line break or another control character")
        return Credentials(tuple(options.items()))
    raise Unreachable(f"it has no credentials here; set {' and '.join(prefix + name for name in ways[0])}")
