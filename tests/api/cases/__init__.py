"""A request that succeeds for every call, by operation id, from each module's `cases(team)`.

A module may also have `furnish(api, team)`, which makes what they need and returns the ids for their paths.
"""

from typing import NamedTuple

POLICY = {"name": "new", "selector": "team in (shop, rival)", "action": "freeze", "after": "7d"}


class Case(NamedTuple):
    role: str
    method: str
    path: str
    body: object = None
    # For a read, with the four or fewer that find the token, the actor and the region.
    queries: int = 0
