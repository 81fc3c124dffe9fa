"""The names that brokers give to fragment files, and to the folders between a journal and its files."""

import glob
import re
from fnmatch import fnmatchcase
from functools import lru_cache

# A broker writes 16 digits for an offset, and reads any number that fits 63 bits.
_NAME = re.compile(
    r"0*([0-7]?[0-9a-f]{1,15})-0*([0-7]?[0-9a-f]{1,15})-[0-9a-f]{40}"
    r"(?:\.(?:raw|gz|gzip|zst|zstandard|sz|snappy|gzod))?",
    re.ASCII | re.IGNORECASE,
)
_ACTION = re.compile(r"\{\{(?:-\s)?(.*?)(?:\s-)?\}\}", re.DOTALL)
_BLOCK = re.compile(r"(?:if|range|with|block|define|template)\b")
_TIME = re.compile(r"""[\w.]+\.Format\s+["`]([^"`\\]*)["`]""")
_WORD_OF_A_TIME = re.compile(r"[Z-]07[0:]*|January|Jan|Monday|Mon|MST|PM|pm")
_NUMBER = re.compile(r"[0-9]+")


def offsets_of(name: str) -> tuple[int, int] | None:
    """The begin and end of the fragment with this file name. None for any other file."""
    if not (match := _NAME.fullmatch(name)):
        return None
    begin, end = int(match[1], 16), int(match[2], 16)
    return (begin, end) if begin <= end else None


def could_write(template: str, postfix: str) -> bool | None:
    """Whether a `path_postfix_template` could have given these folders. None if it is too clever to say."""
    if (patterns := _patterns(template)) is None:
        return None
    folders = _NUMBER.sub("0", postfix).split("/")
    return len(folders) == len(patterns) and all(map(fnmatchcase, folders, patterns))


@lru_cache(maxsize=1024)
def _patterns(template: str) -> list[str] | None:
    """A glob for each folder, in which 0 stands for any number."""
    pattern = ""
    for index, piece in enumerate(_ACTION.split(template)):
        if index % 2 == 0:
            pattern += glob.escape(piece.strip())
        elif _BLOCK.match(action := piece.strip()):
            return None
        elif layout := _TIME.fullmatch(action):
            pattern += _WORD_OF_A_TIME.sub("?*", glob.escape(layout[1]))
        elif not action.startswith("/*"):
            pattern += "*"
    return [folder for folder in _NUMBER.sub("0", pattern).split("/") if folder]
