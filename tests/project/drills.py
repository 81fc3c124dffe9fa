"""The test's side of `drill`, and a small client of the sidecar."""

import time

import grpc
import psycopg

from journals.spec import journal_pb2 as pb
from journals.spec.tokens import Capability, Claims, parse_keys, sign
from tests.support.journals import spec
from tests.support.servers import SECRETS, wait_until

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


def query(installation, sql):
    with psycopg.connect(installation.environment["DATABASE_URL"]) as connection:
        return [row[0] for row in connection.execute(sql)]


def committed_keys(installation):
    return sorted(
        query(installation, "SELECT split_part(name, ' ', 1) FROM auth_group WHERE name ~ ' [0-9a-f]{32}$'")
    )


class Client:
    """Its window is small and fixed, so that a listing which is not read stalls."""

    def __init__(self, address):
        options = [("grpc.http2.bdp_probe", 0), ("grpc.use_local_subchannel_pool", 1)]
        self.channel = grpc.insecure_channel(address, options)
        claims = Claims(Capability.LIST | Capability.APPLY, time.time() + 3600)
        token = sign(claims, parse_keys(SECRETS["ALMANAC_AUTH_KEYS"])[0])
        self._call = {"metadata": [("authorization", f"Bearer {token}")], "timeout": 120}

    def create(self, count):
        request = pb.ApplyRequest()
        for number in range(count):
            request.changes.add(upsert=spec(f"drill/{number:05}", padding="x" * 1000))
        self.channel.unary_unary("/protocol.Journal/Apply")(request.SerializeToString(), **self._call)

    def list(self, **fields):
        call = self.channel.unary_stream("/protocol.Journal/ListV2", None, pb.ListResponseV2.FromString)
        return call(pb.ListRequestV2(**fields).SerializeToString(), **self._call)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.channel.close()


def count_journals(messages):
    return sum(message.HasField("spec") for message in messages)
