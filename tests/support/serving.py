"""`manage.py serve` as a real process, for tests and benchmarks."""

import contextlib
import http.client
import json
import os
import signal
import subprocess
from collections.abc import Sequence
from typing import Any, Self

from tests.support.installation import Installation
from tests.support.servers import free_port, wait_until


class Child:
    """A process of an installation, in a process group of its own, with its output captured."""

    def __init__(self, installation: Installation, command: Sequence[str], **variables: str) -> None:
        self._log = installation.folder / f"process-{os.urandom(4).hex()}.log"
        with self._log.open("ab") as output:
            self.process = subprocess.Popen(
                command,
                env=installation.environment | variables,
                cwd=installation.folder,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                process_group=0,
            )
        self.pid = self.process.pid

    @property
    def log(self) -> str:
        """Standard output and standard error so far."""
        return self._log.read_text()

    def events(self, name: str) -> list[dict[str, Any]]:
        """The JSON log lines of one event."""
        lines = [json.loads(line) for line in self.log.split("\n")[:-1] if line.startswith("{")]
        return [line for line in lines if line["event"] == name]

    def signal(self, number: int = signal.SIGTERM) -> None:
        self.process.send_signal(number)

    def wait(self, timeout: float = 60) -> int:
        return self.process.wait(timeout)

    def stop(self) -> int:
        """Send SIGTERM and return the exit code."""
        self.signal()
        return self.wait()

    def kill(self) -> None:
        if self.process.poll() is None:
            os.killpg(self.pid, signal.SIGKILL)
            self.wait()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: object, *_: object) -> None:
        self.kill()
        if failure:
            print(self.log[-3000:])


class Serving(Child):
    """`with Serving(installation, "web", "grpc", VARIABLE="value") as server:` starts on free ports.

    Entering waits for /readyz. Leaving kills the process, so call `stop` to see it drain.
    """

    def __init__(self, installation: Installation, *arguments: str, **variables: str) -> None:
        self.http_address = variables.setdefault("ALMANAC_HTTP_ADDRESS", f"127.0.0.1:{free_port()}")
        self.grpc_address = variables.setdefault("ALMANAC_GRPC_ADDRESS", f"127.0.0.1:{free_port()}")
        self.url = f"http://{self.http_address}"
        super().__init__(installation, installation.command("serve", *arguments), **variables)

    def get(self, path: str, **headers: str) -> tuple[int, str]:
        """The status and body, or status 0 when nothing answers."""
        with contextlib.closing(http.client.HTTPConnection(self.http_address, timeout=60)) as connection:
            try:
                connection.request("GET", path, headers=headers)
                response = connection.getresponse()
                return response.status, response.read().decode()
            except ConnectionError:
                return 0, ""

    def is_ready(self) -> bool:
        return self.get("/readyz")[0] == 200

    def wait_until_ready(self, timeout: float = 120) -> None:
        wait_until(lambda: self.process.poll() is not None or self.is_ready(), timeout)
        if self.process.poll() is not None:
            raise RuntimeError(f"serve exited {self.process.returncode}")

    def __enter__(self) -> Self:
        try:
            self.wait_until_ready()
        except BaseException as error:
            self.kill()
            error.add_note(self.log[-8000:])
            raise
        return self
