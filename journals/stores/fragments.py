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
_JOURNAL = re.compile(r"(?:\.Spool(?:\.Fragment)?\.Journal|(?:\.JournalSpec)?\.Name)(?:\.String)?")
_DECIMAL = r'printf\s+"%(?:0\d+)?d"'
_COUNT = re.compile(
    rf"(?:{_DECIMAL}\s+)?\.Spool\.[\w.]*?\b(?:Begin|End|Year|YearDay|Day|Hour|Minute|Second|Unix)"
    rf"(?:\s*\|\s*{_DECIMAL})?"
    rf"|{_DECIMAL}\s+\.Spool\.[\w.]+\.Month"
)
_NUMBER = re.compile(r"[0-9]+")


def offsets_of(name: str) -> tuple[int, int] | None:
    """The begin and end of the fragment with this file name. None for any other file."""
    if not (match := _NAME.fullmatch(name)):
        return None
    begin, end = int(match[1], 16), int(match[2], 16)
    return (begin, end) if begin <= end else None


def could_write(template: str, postfix: str, journal: str) -> bool | None:
    """Whether a `path_postfix_template` could have given these folders. None if it is too clever to say."""
    if (parsed := _patterns(template, journal)) is None:
        return None
    (patterns, is_known), folders = parsed, _NUMBER.sub("0", postfix).split("/")
    if len(folders) != len(patterns) or not all(map(fnmatchcase, folders, patterns)):
        return False
    return is_known or None


@lru_cache(maxsize=1024)
def _patterns(template: str, journal: str) -> tuple[list[str], bool] | None:
    """A glob for each folder, in which 0 stands for any number, and whether every action was understood."""
    pattern, is_known = "", True
    for index, piece in enumerate(_ACTION.split(template)):
        if index % 2 == 0:
            pattern += glob.escape(piece.strip())
        elif _BLOCK.match(action := piece.strip()):
            return None
        elif layout := _TIME.fullmatch(action):
            pattern += _WORD_OF_A_TIME.sub("?*", glob.escape(layout[1]))
        elif _JOURNAL.fullmatch(action):
            pattern += glob.escape(journal)
        elif _COUNT.fullmatch(action):
            pattern += "0"
        elif not action.startswith("/*"):
            pattern, is_known = pattern + "*", False
    return [folder for folder in _NUMBER.sub("0", pattern).split("/") if folder], is_known
