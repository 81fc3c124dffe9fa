"""Inputs with the answers that Gazette's own code gave for them."""

import json
from pathlib import Path

from journals.spec.documents import spec_from_dict

ANSWERS = Path(__file__).parent / "gazette-answers"
FRAGMENT = {"length": 1024, "compression_codec": "GZIP", "refresh_interval": "5m"}


def rows(name):
    with (ANSWERS / f"{name}.jsonl").open(encoding="utf-8") as lines:
        return [json.loads(line) for line in lines]


def valid_spec(name="shop/orders", fragment=(), **fields):
    return spec_from_dict({"name": name, "replication": 1, "fragment": FRAGMENT | dict(fragment)} | fields)
