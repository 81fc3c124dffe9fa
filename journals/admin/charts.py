"""A stacked bar for each day, drawn with CSS."""

from collections.abc import Mapping, Sequence
from datetime import date
from typing import Any

LABELS_ON_THE_AXIS = 6


def by_day(days: Sequence[tuple[date, Mapping[str, int]]]) -> dict[str, Any]:
    """For parts/chart.html."""
    totals = [sum(counts.values()) for _, counts in days]
    peak = max(totals, default=0)
    step = -(-len(days) // LABELS_ON_THE_AXIS)
    bars = [
        {
            "date": day,
            "is_labelled": index % step == 0,
            "peak": peak if index == totals.index(peak) else 0,
            "parts": [
                (kind, count, f"{count / peak:.1%}") for kind, count in sorted(counts.items()) if count
            ],
        }
        for index, (day, counts) in enumerate(days)
    ]
    kinds = sorted({kind for _, counts in days for kind, count in counts.items() if count})
    return {"bars": bars, "total": sum(totals), "kinds": kinds}
