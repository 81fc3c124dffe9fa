"""A delete policy among an idle journal, a written one and a consumed one, with every role running."""

import json
from datetime import timedelta

import pytest
from django.utils import timezone

from tests.content.conftest import fake, fake_consumer, gazette, shards  # noqa: F401
from tests.support.gazette import SOURCE_LABELS
from tests.support.servers import wait_until
from tests.support.serving import Serving

LINE = b'{"N":1}\n'


@pytest.mark.slow
def test_a_policy_deletes_only_the_journal_that_nobody_uses(installation, gazette, shards):  # noqa: F811
    def almanac(*arguments):
        return installation.run(*arguments, "--region=eu").stdout

    specs = [gazette.spec(short, env="dev", **SOURCE_LABELS) for short in ("idle", "written", "consumed")]
    idle, written, consumed = (spec.name for spec in specs)
    for spec in specs:
        gazette.plant(spec.name, 0, LINE, timezone.now() - timedelta(days=40))
        spec.suspend.offset = len(LINE)
    gazette.put(*specs)
    shard, _ = shards.add(consumed)
    installation.environment |= {"EU_KEYS": gazette.token, "SHARD_KEYS": gazette.broker.keys}
    link = f"--gazette={gazette.address} --keys-from=EU_KEYS --writable"
    consumer = f"--consumer={shards.address} --consumer-keys-from=SHARD_KEYS"
    installation.run("regions", "add", "eu", *link.split(), *consumer.split())

    with Serving(installation, "link", "worker", HUMUS_SHUTDOWN_DRAIN_DELAY="0s"):
        wait_until(
            lambda: len(almanac("journals", "list", "--where=idle>30d", "-o=json").splitlines()) == 3,
            120,
            0.5,
        )
        # After the sweep, so that only asking again just before the deletion can find it.
        gazette.append(written, LINE)
        almanac(
            "policies",
            "add",
            "expire",
            "delete",
            "-l=env=dev",
            "--since=written",
            "--after=30d",
            "--grace=0s",
        )
        almanac("policies", "enable", "expire")
        wait_until(lambda: idle not in gazette.specs(), 120, 0.2)

        assert gazette.stored_content(idle) == LINE
        assert [gazette.specs()[name].flags for name in (written, consumed)] == [0, 0]
        wait_until(lambda: f"shard {shard} reads it" in almanac("journals", "explain", consumed), 60, 0.5)
        assert "written" in almanac("journals", "explain", written).replace(written, "")
        for name in (written, consumed):
            usage = json.loads(almanac("journals", "usage", name, "-o=json"))["usage"]
            assert usage["bytes"] == sum(each.end - each.begin for each in gazette.fragments(name))
