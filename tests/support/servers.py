"""Throwaway PostgreSQL and Redis servers on free loopback ports, for tests and benchmarks."""

import base64
import os
import shutil
import signal
import socket
import subprocess
import tempfile
import time
import uuid
from collections.abc import Callable
from pathlib import Path
from typing import Self, TypeVar

import psycopg

T = TypeVar("T")

ROOT = Path(__file__).parents[2]
SECRETS = {
    "ALMANAC_SECRET_KEY": "a-secret-key-that-is-only-for-tests-0123456789-abcdefghijklmnop",
    "ALMANAC_AUTH_KEYS": base64.b64encode(b"an auth key that is only for tests, 0123456789ab").decode(),
}


class MissingProgram(Exception):
    pass


def is_almanac_variable(name: str) -> bool:
    configures = name.startswith(("ALMANAC_", "HUMUS_", "OTEL_", "CELERY_", "DATABASE_URL", "REDIS_URL"))
    return configures and not name.startswith("ALMANAC_TEST_")


def clean_environment(**variables: str) -> dict[str, str]:
    """An environment for a child process, with none of this process's own configuration."""
    inherited = {
        name: value
        for name, value in os.environ.items()
        if not is_almanac_variable(name) and name != "DJANGO_SETTINGS_MODULE"
    }
    return {**inherited, "PYTHONPATH": str(ROOT), **variables}


def free_port() -> int:
    """A port that nothing listens on, and that the kernel will not hand to anyone else for a minute."""
    with socket.create_server(("127.0.0.1", 0)) as server:
        port: int = server.getsockname()[1]
        # Closing the accepted side first leaves the port in TIME_WAIT, which only SO_REUSEADDR binds.
        with socket.create_connection(("127.0.0.1", port)):
            server.accept()[0].close()
    return port


def wait_until(probe: Callable[[], T], timeout: float = 60, interval: float = 0.02) -> T:
    """The probe's first truthy answer."""
    deadline = time.monotonic() + timeout
    while not (answer := probe()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"{probe} did not hold within {timeout} s")
        time.sleep(interval)
    return answer


def is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def find_program(name: str) -> str:
    debian = sorted(Path("/usr/lib/postgresql").glob(f"*/bin/{name}"))
    if found := (str(debian[-1]) if debian else shutil.which(name) or shutil.which(name, path="/usr/sbin")):
        return found
    raise MissingProgram(f"{name} is not installed")


class Server:
    stop_signal = signal.SIGTERM

    def __init__(self, port: int | None = None) -> None:
        self.port = port or free_port()
        self.folder = Path(tempfile.mkdtemp(prefix="almanac-server-"))
        self.run_as: list[str] = []
        self.environment: dict[str, str] | None = None

    def command(self) -> list[str]:
        raise NotImplementedError

    def is_ready(self) -> bool:
        return is_listening(self.port)

    def start(self) -> None:
        log = self.folder / "log"
        with log.open("ab") as output:
            self.process = subprocess.Popen(
                [*self.run_as, *self.command()],
                stdout=output,
                stderr=output,
                cwd=self.folder,
                env=self.environment,
            )
        wait_until(lambda: self.process.poll() is not None or self.is_ready())
        if self.process.poll() is not None:
            raise RuntimeError(f"exited {self.process.returncode}: {log.read_text()}")

    def stop(self) -> None:
        self.process.send_signal(self.stop_signal)
        self.process.wait(120)

    def restart(self) -> None:
        self.stop()
        self.start()

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()
        shutil.rmtree(self.folder)


class Postgres(Server):
    stop_signal = signal.SIGINT  # disconnects clients instead of waiting for them

    def __init__(self, port: int | None = None, *, durable: bool = False) -> None:
        initdb = find_program("initdb")
        super().__init__(port)
        self.options = ["shared_buffers=1GB", "max_wal_size=4GB"] if durable else ["fsync=off"]
        if os.geteuid() == 0:  # PostgreSQL refuses to run as root
            # Popen's own `user` makes it fork, and gRPC's threads can crash the child before it has begun.
            self.run_as = [find_program("setpriv"), "--reuid=nobody"]
            shutil.chown(self.folder, "nobody")
        subprocess.run(
            [
                *self.run_as,
                initdb,
                *["-D", "data", "-U", "postgres", "-A", "trust", "-E", "UTF8", "--locale=C.UTF-8", "-N"],
            ],
            check=True,
            capture_output=True,
            cwd=self.folder,
        )

    def command(self) -> list[str]:
        options = ["listen_addresses=127.0.0.1", "unix_socket_directories=", *self.options]
        return [find_program("postgres"), "-D", "data", "-p", str(self.port), *(f"--{o}" for o in options)]

    def url(self, database: str = "postgres") -> str:
        return f"postgres://postgres@127.0.0.1:{self.port}/{database}"

    def is_ready(self) -> bool:
        try:
            psycopg.connect(self.url()).close()
        except psycopg.OperationalError:
            return False
        return True

    def create_database(self, template: str = "template1") -> str:
        """The URL of a new database."""
        name = f"almanac_{uuid.uuid4().hex}"
        with psycopg.connect(self.url(), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name} TEMPLATE {template}")
        return self.url(name)

    def take_standby(self) -> None:
        """Copy the server as it is now. The copy gets no later commit, like a standby that lags."""
        copy = [find_program("pg_basebackup"), "-d", self.url(), "-D", "standby", "--checkpoint=fast", "-N"]
        subprocess.run([*self.run_as, *copy], check=True, cwd=self.folder)
        (self.folder / "standby/standby.signal").touch()

    def switch_to_standby(self) -> None:
        """The primary dies, and its address leads to the standby, which is read-only until `promote`."""
        self.process.send_signal(signal.SIGQUIT)
        self.process.wait(120)
        shutil.rmtree(self.folder / "data")
        (self.folder / "standby").rename(self.folder / "data")
        self.start()

    def fail_over(self) -> None:
        """The primary dies, and a standby that has every commit, as a synchronous one does, is promoted."""
        self.process.send_signal(signal.SIGQUIT)
        self.process.wait(120)
        (self.folder / "data/standby.signal").touch()
        self.start()
        self.promote()

    def promote(self) -> None:
        with psycopg.connect(self.url(), autocommit=True) as connection:
            connection.execute("SELECT pg_promote()")


class PgBouncer(Server):
    """In transaction mode, and handing out its sessions in turn, so that nothing can rely on one."""

    def __init__(self, postgres: Postgres) -> None:
        self.program = find_program("pgbouncer")
        super().__init__()
        self.run_as = postgres.run_as
        self.folder.chmod(0o755)
        (self.folder / "pgbouncer.ini").write_text(
            f"[databases]\n* = host=127.0.0.1 port={postgres.port} user=postgres\n"
            f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {self.port}\nunix_socket_dir =\n"
            "auth_type = any\npool_mode = transaction\nserver_round_robin = 1\nmin_pool_size = 4\n"
        )

    def command(self) -> list[str]:
        return [self.program, "pgbouncer.ini"]


class Redis(Server):
    def __init__(self, port: int | None = None) -> None:
        self.program = find_program("redis-server")
        super().__init__(port)

    def command(self) -> list[str]:
        return [self.program, "--bind", "127.0.0.1", "--port", str(self.port), "--save", ""]

    def url(self) -> str:
        return f"redis://127.0.0.1:{self.port}/0"

    def run(self, *command: object) -> None:
        from redis import Redis as Client

        with Client("127.0.0.1", self.port) as client:
            client.execute_command(*command)

    def demote(self) -> None:
        """Make it a read-only replica, of a primary that is not there."""
        self.run("REPLICAOF", "127.0.0.1", free_port())

    def promote(self) -> None:
        self.run("REPLICAOF", "NO", "ONE")

    def fill(self) -> None:
        self.run("CONFIG", "SET", "maxmemory", 1)

    def make_room(self) -> None:
        self.run("CONFIG", "SET", "maxmemory", 0)
