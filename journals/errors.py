"""Why the catalog turned a request down. Each interface maps these, and SpecError, to its own codes."""


class CatalogError(Exception):
    pass


class NotFound(CatalogError):
    pass


class Forbidden(CatalogError):
    """Outside what the actor may touch."""


class Refused(CatalogError):
    """Well formed, but not possible in the current state."""


class ContentLeft(Refused):
    """A deleted journal's content lies where a new one of its name would read."""

    def __init__(self, journal: str, deleted_by: str, store: str) -> None:
        super().__init__(
            f"journal {journal} was deleted by {deleted_by} and left content in {store}, which a new journal "
            "there would serve; restore the old one, choose another name or store, or agree to reuse it"
        )
        self.journal = journal


class Unavailable(CatalogError):
    """A linked cluster cannot be reached; the same request may succeed later."""


class Conflict(CatalogError):
    """A journal is not at the revision that the writer last saw. Revision 0 means that it does not exist."""

    def __init__(self, journal: str, expected: int, actual: int) -> None:
        if not expected:
            problem = f"already exists, at revision {actual}"
        elif not actual:
            problem = f"does not exist, but revision {expected} was expected"
        else:
            problem = f"is at revision {actual}, but revision {expected} was expected"
        super().__init__(f"journal {journal} {problem}")
        self.journal, self.expected, self.actual = journal, expected, actual
