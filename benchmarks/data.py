"""Generated journals, the same on every run."""

import random
from collections.abc import Iterator

from google.protobuf.duration_pb2 import Duration

from journals.spec.edits import Edit, normalize_spec
from journals.spec.journal_pb2 import SNAPPY, JournalSpec
from journals.spec.labels import set_labels

SHAPES = ("typical", "wide")
TENANTS = 100

_TOPICS = ("audit", "clicks", "invoices", "metrics", "orders", "refunds", "sessions", "stock")


def tenant(number: int) -> str:
    return f"t{number % TENANTS:03}"


def journal_name(number: int) -> str:
    """A tenant's journals share a prefix, and consecutive numbers lie far apart in name order."""
    return f"tenants/{tenant(number)}/{_TOPICS[number // TENANTS % len(_TOPICS)]}/part-{number:07}"


def make_spec(number: int, shape: str = "typical") -> JournalSpec:
    """`tenant=t007` matches 1% in one run of names, and `shard=s07` 1% spread over them all.

    A typical spec has 6 labels and about 290 bytes. A wide one has 15 and about 1 KB, and three of its
    labels have a different value on every journal.
    """
    draw = random.Random(number)
    name = journal_name(number)
    spec = JournalSpec(
        name=name,
        replication=3,
        fragment=JournalSpec.Fragment(
            length=2**28,
            compression_codec=SNAPPY,
            stores=[f"s3://example-fragments/{tenant(number)}/"],
            refresh_interval=Duration(seconds=300),
            retention=Duration(seconds=30 * 86400),
            flush_interval=Duration(seconds=3600),
        ),
    )
    labels = {
        "app.gazette.dev/managed-by": "example.com/provisioner",
        "content-type": "application/x-ndjson",
        "env": draw.choice(("prod", "prod", "staging", "dev")),
        "shard": f"s{number // TENANTS % 100:02}",
        "tenant": tenant(number),
        "topic": name.split("/")[2],
    }
    if shape == "wide":
        labels |= {
            f"example.com/{key}": f"{draw.getrandbits(128):032x}" for key in ("build", "id", "key-begin")
        }
        labels |= {f"example.com/dimension-{n}": f"group/{draw.randrange(10**n):036}" for n in range(6)}
        spec.fragment.path_postfix_template = 'date={{ .Spool.FirstAppendTime.Format "2006-01-02" }}'
    set_labels(spec, labels.items())
    return normalize_spec(spec)


def make_edits(count: int, shape: str = "typical", start: int = 0) -> Iterator[Edit]:
    """Edits that create journals `start` to `start + count`."""
    for number in range(start, start + count):
        spec = make_spec(number, shape)
        yield Edit(spec.name, spec, 0)
