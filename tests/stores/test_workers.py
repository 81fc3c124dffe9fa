"""Real workers that are killed or stopped while they remove files from a real S3 server."""

import json
import signal
import threading

import pytest

from tests.stores.layouts import Cloud
from tests.support.s3 import CREDENTIALS, KEY_ID, SECRET
from tests.support.servers import wait_until
from tests.support.serving import Serving

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGTERM])
@pytest.mark.parametrize(("action", "kept"), [("prune", 1), ("erase --grace 0s", 0)])
def test_another_worker_goes_on_and_the_receipt_counts_each_file_once(
    installation, s3, proxy, mock_clock, number, action, kept
):
    installation.environment |= CREDENTIALS
    cloud, names = Cloud(s3), [f"team/part-{index}" for index in range(3)]
    fragment = {"length": 1024, "compression_codec": "NONE", "refresh_interval": "1m", "retention": "1h"}
    tree = {"name": "team/", "replication": 1, "fragment": fragment | {"stores": [cloud.url]}}
    installation.run(
        "journals", "apply", "-", stdin=json.dumps(tree | {"children": [{"name": n} for n in names]})
    )
    installation.run("stores", "add", f"{cloud.url}?endpoint={proxy.endpoint}")
    for name in names:
        cloud.plant(name, *range(0, 90, 10))
    deletes, reached, signalled = [], threading.Event(), threading.Event()

    def keep_the_third_answer(method):
        deletes.extend([method] * (method == "POST"))
        if len(deletes) == 3 and not reached.is_set():
            reached.set()
            signalled.wait(60)

    proxy.after = keep_the_third_answer
    with Serving(installation, "worker") as first:
        installation.run(*f"journals schedule -l prefix=team/ {action} --yes --no-wait".split())
        assert reached.wait(60)
        first.signal(number)
        wait_until(lambda: not first.is_ready())
        # Its loop stops the timers a few turns after it turns unready, and another answer takes longer.
        assert not first.is_ready()
        signalled.set()
        first.wait()
    assert len(cloud.paths()) == 3 * 5

    # In place of the wait for a lease to run out, or for the next try.
    hurry = "from journals.clock import scheduler as s; s.transitions.update(run_at=s.clock.now())"
    installation.run("shell", "-c", hurry)

    def receipt():
        return json.loads(installation.run("receipts", "show", 1).stdout)

    with Serving(installation, "worker") as second:
        wait_until(lambda: receipt()["totals"]["fragments"] == 3 * (8 - kept), interval=0.5)
    assert len(cloud.paths()) == 3 * kept
    assert [
        (line["offsets"], line["bytes"], line["unconfirmed_fragments"]) for line in receipt()["journals"]
    ] == [([0, 80 - 10 * kept], 80 - 10 * kept, 0)] * 3
    assert all(secret not in first.log + second.log for secret in (KEY_ID, SECRET))
