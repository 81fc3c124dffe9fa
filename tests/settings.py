"""The project's settings, cut off from whatever database and broker the developer has configured."""
# ruff: noqa: E402, F403, F405

import atexit
import os
import shutil
import tempfile

from tests.support.servers import SECRETS, free_port, is_almanac_variable

for _name in [name for name in os.environ if is_almanac_variable(name)]:
    del os.environ[_name]

_folder = tempfile.mkdtemp(prefix="almanac-tests-")
atexit.register(shutil.rmtree, _folder, ignore_errors=True)
os.environ.update(SECRETS, ALMANAC_DATA_DIR=_folder)

POSTGRES_PORT = free_port()
if os.environ.get("ALMANAC_TEST_DATABASE") == "postgres":
    os.environ["DATABASE_URL"] = f"postgres://postgres@127.0.0.1:{POSTGRES_PORT}/postgres"

from project.settings import *

if STANDALONE:
    # A file, because threads and child processes cannot share an in-memory database.
    DATABASES["default"]["TEST"] = {"NAME": f"{_folder}/test.sqlite3"}
    DATABASES["default"]["OPTIONS"]["init_command"] += "; PRAGMA synchronous=OFF"

ALLOWED_HOSTS = [*ALLOWED_HOSTS, "testserver"]
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
SECURE_SSL_REDIRECT = SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = False
