class StoreError(Exception):
    """A call to a store failed. The text has no credential, so it may be shown and kept."""


class Unreachable(StoreError):
    """The store as a whole is away, throttles, or has no credentials here. A later try may work."""
