class ClusterError(Exception):
    """A call that failed, or could not be made. A write may still have taken effect. It holds no secret."""


class Rejected(ClusterError):
    """The broker answered, and did nothing."""


class ChangeRejected(Rejected):
    """The broker finds one change of an Apply invalid, and so applied none. The others can be sent again."""

    def __init__(self, index: int, reason: str) -> None:
        super().__init__(reason)
        self.index = index


class Unauthorized(Rejected):
    """The keys are wrong, or the token has expired or lacks the capability."""


class Unimplemented(Rejected):
    pass


class Unlisted(ClusterError):
    """The broker has no fragments to show of one journal. `status` is its answer, such as NOT_ALLOWED."""

    def __init__(self, status: int, reason: str) -> None:
        super().__init__(reason)
        self.status = status


class TimedOut(ClusterError):
    pass
