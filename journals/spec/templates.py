"""Path templates, which are Go's. One that Gazette refuses makes every Go client's listing fail."""

import re
from collections.abc import Iterator
from functools import lru_cache

from journals.spec.errors import SpecError, show
from journals.spec.template_fields import is_known_to_work

_FIELD = "fragment.path_postfix_template"
_LITERAL = r""""(?:[^"\\\n]|\\.)*+"|'(?:[^'\\\n]|\\.)*+'|`[^`]*+`"""
_ACTION = re.compile(
    r"\{\{(?:-[ \t\r\n])?+(?:"
    r"(?>/\*[\s\S]*?\*/)(?:[ \t\r\n]-)?"
    rf"""|(?!/\*)(?P<body>(?:{_LITERAL}|(?![ \t\r\n]-\}}\}})[^"'`{{}}])*+)(?:[ \t\r\n]-)?"""
    r")\}\}"
)
_KEYWORDS = re.compile(r"(\w*)\s*(\w*)")
_BRANCHING = ("if", "range", "with")
_BLOCKS = (*_BRANCHING, "block", "define")


@lru_cache(maxsize=128)
def check_template(template: str, *, broker_judges: bool = True) -> None:
    """For a well-formed template that is newly set. An unusual form is left to a broker, or refused."""
    actions = list(_actions(template))
    # A block may skip an action, or change what `.` stands for.
    doubtful = [action for action in actions if _keywords(action)[0] in _BLOCKS]
    try:
        doubtful = doubtful or [action for action in actions if not is_known_to_work(action)]
    except SpecError as error:
        raise SpecError(f"{show(template)} would fail: {error.problem}", field=_FIELD) from None
    if doubtful and not broker_judges:
        raise SpecError(
            f"the action {show(doubtful[0])} cannot be checked in a region with no broker; "
            "expected text, field chains, methods with literal arguments, or printf",
            field=_FIELD,
        )


def validate_template(template: str) -> None:
    """The structure alone, which every stored template has: closed actions and balanced blocks."""
    if "\0" in template:
        raise _error(template, "no NUL character")
    may_branch: list[bool] = []  # For each open block, whether an `else` may still come.
    for action in _actions(template):
        keyword, following = _keywords(action)
        if keyword in _BLOCKS:
            may_branch.append(keyword in _BRANCHING)
        elif keyword == "else":
            if not (may_branch and may_branch[-1]):
                raise _error(template, "an open if, range or with for each {{ else }}")
            may_branch[-1] = following in _BRANCHING
        elif keyword == "end":
            if not may_branch:
                raise _error(template, "an open block for each {{ end }}")
            may_branch.pop()
    if may_branch:
        raise _error(template, "an {{ end }} for each block")


def _keywords(action: str) -> tuple[str, str]:
    return _KEYWORDS.findall(action)[0]


def _actions(template: str) -> Iterator[str]:
    """The text inside each action but the comments."""
    start = template.find("{{")
    while start >= 0:
        action = _ACTION.match(template, start)
        if not action:
            raise _error(
                template, f"the action at character {start + 1}, and its quotes or comment, to be closed"
            )
        if action["body"] is not None:
            body = action["body"].strip(" \t\r\n")
            if body in ("", "-", *_BLOCKS):
                raise _error(template, f"a value in the action at character {start + 1}")
            unquoted = re.sub(_LITERAL, "", body)
            if unquoted.count("(") != unquoted.count(")"):
                raise _error(template, f"balanced parentheses in the action at character {start + 1}")
            yield body
        start = template.find("{{", action.end())


def _error(template: str, expected: str) -> SpecError:
    return SpecError(f"{show(template)} is not a Go template; expected {expected}", field=_FIELD)
