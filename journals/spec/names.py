"""The alphabets and lengths of journal names, label names and label values."""

import re
import unicodedata
from dataclasses import dataclass, field

from journals.spec.errors import SpecError, show

# Gazette allows every Unicode letter and number. Its tables are Unicode 15, which Python 3.11 predates.
_NEW_IN_UNICODE_15 = (
    "\U0001123f-\U00011240\U00011f02\U00011f04-\U00011f10\U00011f12-\U00011f33\U00011f50-\U00011f59"
    "\U0001342f\U00013441-\U00013446\U0001b132\U0001b155\U0001d2c0-\U0001d2d3\U0001df25-\U0001df2a"
    "\U0001e030-\U0001e06d\U0001e4d0-\U0001e4eb\U0001e4f0-\U0001e4f9\U0002b739\U00031350-\U000323af"
)


@dataclass(slots=True)
class Token:
    """A kind of word: letters, digits and `symbols`, with a length counted in UTF-8 bytes."""

    symbols: str
    min_bytes: int
    max_bytes: int
    character: str = field(init=False)
    _stranger: re.Pattern[str] = field(init=False)

    def __post_init__(self) -> None:
        alphabet = rf"a-z0-9{re.escape(self.symbols)}\w{_NEW_IN_UNICODE_15}"
        self.character = f"[{alphabet}]"
        self._stranger = re.compile(f"[^{alphabet}]")

    def check(self, text: str, field: str | None = None) -> None:
        if stranger := self._stranger.search(text):
            described = unicodedata.name(stranger[0], "unprintable").lower()
            raise SpecError(
                f"{show(text)} contains {show(stranger[0])} ({described}); "
                f"expected only letters, digits and {' '.join(self.symbols)}",
                field=field,
            )
        size = len(text.encode())
        if not self.min_bytes <= size <= self.max_bytes:
            raise SpecError(
                f"{show(text)} takes {size:,} bytes; expected {self.min_bytes} to {self.max_bytes:,}",
                field=field,
            )


JOURNAL_NAME = Token("-_+/.=%", 4, 512)
LABEL_NAME = Token("-_+/.", 2, 64)
LABEL_VALUE = Token("-_+/.=%", 0, 1024)
