"""What a path template may name, and the usual forms of an action, checked without running it.

Gazette tries a template on zero values that have no address, so Go's pointer methods are not here.
"""

import re
from typing import NamedTuple

from journals.spec.errors import SpecError, show


class _Member(NamedTuple):
    """A field or a method. A type that `_TYPES` lacks has members that are not known here."""

    type: str
    # One letter for each argument: s for text, n for a whole number. None if no literal would do.
    takes: str | None = ""


def _each(names: str, type_: str, takes: str | None = "") -> dict[str, _Member]:
    return dict.fromkeys(names.split(), _Member(type_, takes))


_LABEL_SET = _each("Labels", "plain") | _each("ValueOf ValuesOf", "plain", "s")
_FRAGMENT = (
    _each("Begin End ModTime PathPostfix", "plain")
    | _each("Journal", "name")
    | _each("Sum CompressionCodec BackingStore", "other")
)
_SPEC = (
    _each("Name", "name")
    | _each("Replication MaxAppendRate", "plain")
    | _each("LabelSet", "labels")
    | _each("Fragment", "settings")
    | _each("Flags", "other")
    | _each("Suspend", "nil")
    | _LABEL_SET
)
_TYPES = {
    "root": _each("Spool", "spool") | _each("JournalSpec", "spec") | _SPEC,
    "spec": _SPEC,
    "spool": _each("Fragment", "fragment")
    | _each("FirstAppendTime", "time")
    | _each("Registers", "labels")
    | _FRAGMENT,
    "fragment": _FRAGMENT,
    "labels": _LABEL_SET | _each("Validate", "other"),
    "settings": (
        _each("Length Stores PathPostfixTemplate", "plain")
        | _each("CompressionCodec", "other")
        | _each("RefreshInterval Retention FlushInterval", "duration")
    ),
    "name": _each("String", "plain") | _each("StripMeta", "name") | _each("Validate", "other", None),
    "time": (
        _each("Year Day Hour Minute Second Nanosecond YearDay String GoString IsZero IsDST", "plain")
        | _each("Unix UnixMilli UnixMicro UnixNano", "plain")
        | _each("Month Weekday", "word")
        | _each("UTC Local", "time")
        | _each("Location", "other")
        | _each("Format", "plain", "s")
        | _each("Add Round Truncate", "time", "n")
        | _each("AddDate", "time", "nnn")
        | _each("After Before Compare Equal In Sub AppendFormat AppendBinary AppendText", "other", None)
        | _each("GobEncode MarshalBinary MarshalJSON MarshalText", "other", None)
    ),
    "duration": (
        _each("Hours Minutes Seconds Milliseconds Microseconds Nanoseconds String", "plain")
        | _each("Abs", "duration")
        | _each("Round Truncate", "duration", "n")
    ),
    "word": _each("String", "plain"),
    "nil": _each("String ProtoSize Validate", "other", None),
    "plain": {},
}

# Every word but printf that may begin an action.
_OTHER_WORDS = re.compile(
    "and|or|not|call|html|js|urlquery|index|slice|len|print|println|eq|ne|lt|le|gt|ge|true|false|template"
)
_TOKEN = re.compile(
    r"""(?:(?P<s>"(?:[^"\\\n]|\\[\\"nrt])*+"|`[^`]*+`)|(?P<n>-?(?:0|[1-9][0-9]{0,17}))"""
    r"|(?P<chain>(?:\.[A-Za-z_]\w*+)++|\.)|(?P<word>[A-Za-z_]\w*+))(?![^ \t\r\n|])[ \t\r\n]*+"
    r"|(?P<pipe>\|)[ \t\r\n]*+|(?P<unknown>.++)",
    re.ASCII | re.DOTALL,
)
_ARGUMENTS = {
    "": "no arguments",
    "s": "one argument, in double quotes",
    "n": "one whole number",
    "nnn": "three whole numbers",
}


class _Token(NamedTuple):
    kind: str
    text: str


def is_known_to_work(action: str) -> bool:
    """False for a form that only a broker can judge. It raises for one that a broker would refuse."""
    commands: list[list[_Token]] = [[]]
    for match in _TOKEN.finditer(action):
        if match.lastgroup == "unknown":
            return False
        if match.lastgroup == "pipe":
            commands.append([])
        else:
            commands[-1].append(_Token(kind := str(match.lastgroup), match[kind]))
    return all([_command_works(command, is_piped=index > 0) for index, command in enumerate(commands)])  # noqa: C419


def _command_works(command: list[_Token], is_piped: bool) -> bool:
    if not command:
        return False
    (kind, text), *arguments = command
    if text == "printf":
        operands = [each.kind != "word" and _command_works([each], is_piped=False) for each in arguments]
        return bool(arguments) and arguments[0].kind == "s" and all(operands)
    if kind == "word" and not _OTHER_WORDS.fullmatch(text):
        raise SpecError(f"{show(text)} is not a function; expected a field such as .Name, or printf")
    if kind == "word" or is_piped or any(each.kind not in ("s", "n") for each in arguments):
        return False
    if kind == "chain" and text != ".":
        return _chain_works(text.split(".")[1:], "".join(each.kind for each in arguments))
    if arguments:
        raise SpecError(f"{show(text)} takes {_ARGUMENTS['']}")
    return True


def _chain_works(names: list[str], arguments: str) -> bool:
    type_ = "root"
    for count, name in enumerate(names, 1):
        if (members := _TYPES.get(type_)) is None:
            return False
        if name not in members:
            known = f"one of {', '.join(sorted(members))}" if members else "nothing"
            raise SpecError(f"there is no {show('.' + '.'.join(names[:count]))}; expected {known} there")
        type_, takes = members[name]
        if takes is None:
            return False
        if takes != (arguments if count == len(names) else ""):
            raise SpecError(f"{name} takes {_ARGUMENTS[takes]}")
    return True
