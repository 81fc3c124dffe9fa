"""A Go template's structure: closed actions and balanced blocks. Brokers judge fields and functions."""

import re
from collections.abc import Iterator

from journals.spec.errors import SpecError, show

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


def validate_template(template: str) -> None:
    if "\0" in template:
        raise _error(template, "no NUL character")
    may_branch: list[bool] = []  # For each open block, whether an `else` may still come.
    for action in _actions(template):
        words = _KEYWORDS.match(action)
        keyword, following = words.groups() if words else ("", "")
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
            body = action["body"].strip()
            if body in ("", "-", *_BLOCKS):
                raise _error(template, f"a value in the action at character {start + 1}")
            unquoted = re.sub(_LITERAL, "", body)
            if unquoted.count("(") != unquoted.count(")"):
                raise _error(template, f"balanced parentheses in the action at character {start + 1}")
            yield body
        start = template.find("{{", action.end())


def _error(template: str, expected: str) -> SpecError:
    return SpecError(f"{show(template)} is not a Go template; expected {expected}", field=_FIELD)
