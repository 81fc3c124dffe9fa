"""The test's side of `drill`, and a small client of the sidecar."""

import sys
from contextlib import contextmanager

from journals.spec import journal_pb2 as pb
from tests.support.grpc_stub import Stub
from tests.support.journals import spec
from tests.support.servers import wait_until
from tests.support.serving import Child

DRILL = {"DJANGO_SETTINGS_MODULE": "tests.project.drill.settings"}
HOOK = {"ALMANAC_DRAIN_HOOK": "tests.project.drill.work.hook"}
NO_DRAIN = {"HUMUS_SHUTDOWN_DRAIN_DELAY": "0s"}
SHORT_GRACE = {"HUMUS_SHUTDOWN_GRACE_PERIOD": "500ms"}


def notes(installation):
    path = installation.folder / "notes"
    return path.read_text().splitlines() if path.exists() else []


def wait_for_note(installation, text):
    wait_until(lambda: text in notes(installation))


def release(installation):
    (installation.folder / "release").touch()


def begin_shutdown(child):
    child.signal()
    wait_until(lambda: child.events("process.stopping"))


def committed_keys(installation):
    sql = "SELECT split_part(name, ' ', 1) FROM auth_group WHERE name ~ ' [0-9a-f]{32}$'"
    return sorted(key for (key,) in installation.query(sql))


class Client:
    """Its window is small and fixed, so that a listing which is not read stalls."""

    def __init__(self, address):
        self._stub = Stub(address, options=[("grpc.http2.bdp_probe", 0)])
        self.channel = self._stub.channel

    def create(self, count):
        specs = [spec(f"drill/{number:05}", padding="x" * 1000) for number in range(count)]
        self._stub.apply(pb.ApplyRequest(changes=[{"upsert": each} for each in specs]))

    def list(self, **fields):
        request = pb.ListRequestV2(**fields).SerializeToString()
        return self._stub.stream("ListV2", request, pb.ListResponseV2.FromString, timeout=120)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.channel.close()


def count_journals(messages):
    return sum(message.HasField("spec") for message in messages)


@contextmanager
def frozen_with_the_lock(installation, region, state="idle", **variables):
    command = [sys.executable, "-m", "tests.project.drill.freezer", region, state]
    with Child(installation, command, DJANGO_SETTINGS_MODULE="project.settings", **variables) as child:
        wait_until(lambda: "frozen" in child.log)
        yield child
