"""The environment, the data folder and the secrets that are generated in it."""

import base64
import fcntl
import os
import secrets
from pathlib import Path

import environ
from django.core.exceptions import ImproperlyConfigured

from project.checkout import CHECKOUT

env = environ.Env()

DATABASE_URL = os.environ.get("DATABASE_URL", "").strip()
STANDALONE = not DATABASE_URL
DATA_DIR = Path(os.environ.get("ALMANAC_DATA_DIR") or (CHECKOUT or Path()) / ".almanac").absolute()


def private_file(name: str) -> Path:
    """A file in the data folder that only this user can read, made if it is missing."""
    path = DATA_DIR / name
    try:
        DATA_DIR.mkdir(mode=0o700, parents=True, exist_ok=True)
        if not path.exists():
            path.touch(mode=0o600)
    except OSError as error:
        raise ImproperlyConfigured(f"ALMANAC_DATA_DIR: cannot write {path}: {error.strerror}") from None
    return path


def secret(variable: str) -> str:
    """The variable's value. On SQLite an unset one is generated once and kept in the data folder."""
    if value := os.environ.get(variable):
        return value
    if not STANDALONE:
        raise ImproperlyConfigured(
            f"{variable} is required with DATABASE_URL; make one with `openssl rand -base64 48`"
        )
    with private_file(variable.removeprefix("ALMANAC_").lower()).open("r+") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        if not (value := file.read().strip()):
            value = base64.b64encode(secrets.token_bytes(48)).decode()
            file.write(value)
        return value
