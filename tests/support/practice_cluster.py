"""`make cluster`: the fake broker with a few tenants' journals and content, for following the tutorial."""

import signal
import sys
from contextlib import closing, contextmanager, suppress
from datetime import UTC, datetime, timedelta

from tests.support.fake_broker import FakeBroker
from tests.support.gazette import Gazette

# Each tenant's size of a journal in KiB, and the days since its last write.
TENANTS = {"alder": (512, 0), "birch": (96, 2), "cedar": (24, 70)}
TOPICS = ("clicks", "orders")


@contextmanager
def practice_cluster(address=None):
    broker = FakeBroker()
    broker.address = address or broker.address
    with broker, closing(Gazette(broker, prefix="tenants/")) as gazette:
        for tenant, (size, idle) in TENANTS.items():
            for topic in TOPICS:
                spec, content = gazette.spec(f"{tenant}/{topic}", tenant=tenant), b"{}\n " * size * 256
                gazette.plant(spec.name, 0, content, at=datetime.now(UTC) - timedelta(days=idle))
                spec.suspend.offset = len(content)
                gazette.put(spec)
        yield broker


if __name__ == "__main__":
    with (
        practice_cluster(sys.argv[1] if sys.argv[1:] else "127.0.0.1:8080") as broker,
        suppress(KeyboardInterrupt),
    ):
        print(f"A practice cluster is at {broker.address}. In each other terminal, run:", flush=True)
        print(f"export EU_KEYS={broker.keys}", flush=True)
        signal.pause()
