class ClusterError(Exception):
    """A call that failed, or could not be made. A write may still have taken effect. It holds no secret."""


class Rejected(ClusterError):
    """The broker answered, and did nothing."""


class TimedOut(ClusterError):
    pass
