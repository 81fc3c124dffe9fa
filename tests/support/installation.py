"""An installation of Almanac driven from outside, through manage.py, as its users drive it."""

import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path
from typing import Any

import psycopg

from tests.support.servers import ROOT, SECRETS, clean_environment


class Installation:
    """SQLite in `folder`, unless the variables name a DATABASE_URL."""

    def __init__(self, folder: Path, **variables: str) -> None:
        self.folder = folder
        self.environment = clean_environment(ALMANAC_DATA_DIR=str(folder / "data"), **SECRETS | variables)

    def command(self, *arguments: object) -> list[str]:
        return [sys.executable, str(ROOT / "manage.py"), *map(str, arguments)]

    def run(
        self, *arguments: object, stdin: str = "", check: bool = True
    ) -> subprocess.CompletedProcess[str]:
        result = subprocess.run(
            self.command(*arguments),
            env=self.environment,
            cwd=self.folder,
            input=stdin,
            capture_output=True,
            text=True,
        )
        if check and result.returncode:
            raise AssertionError(f"{arguments} exited {result.returncode}: {result.stderr}")
        return result

    def query(self, sql: str) -> list[Any]:
        url = self.environment.get("DATABASE_URL")
        connection: Any = (
            psycopg.connect(url) if url else sqlite3.connect(self.folder / "data/almanac.sqlite3")
        )
        with closing(connection):
            return list(connection.execute(sql))
