"""One journal's content by the day on which it was stored, from its broker."""

from collections import Counter
from datetime import UTC, date, datetime, timedelta

from journals.cluster.errors import ClusterError, Unlisted
from journals.content.measuring import brokers_of, outage_text
from journals.content.usage import Unknown, Usage
from journals.models import Region
from journals.spec.journal_pb2 import SUSPENDED

# Someone is waiting for a page.
SECONDS = 3.0
_EXAMPLE_DAYS = 30


def bytes_by_day(region: Region, name: str, usage: Usage) -> Counter[date | None] | Unknown:
    """What is not stored yet is under None."""
    days: Counter[date | None] = Counter()
    if usage.is_example:
        days[None], stored = usage.unstored_bytes, usage.bytes - usage.unstored_bytes
        days.update(
            {
                usage.idle_since.date() - timedelta(ago): stored // _EXAMPLE_DAYS
                for ago in range(_EXAMPLE_DAYS)
            }
        )
        return +days
    end = 0
    try:
        with brokers_of(region) as cluster:
            for _, page in cluster.fragment_pages([name], SECONDS):
                if isinstance(page, ClusterError):
                    raise page
                for each in page:
                    day = datetime.fromtimestamp(each.mod_time, UTC).date() if each.mod_time else None
                    days[day] += each.end - max(each.begin, end)
                    end = each.end
    except Unlisted as error:
        return days if error.status == SUSPENDED else Unknown(str(error))
    except ClusterError as error:
        return Unknown(outage_text(error))
    return days
