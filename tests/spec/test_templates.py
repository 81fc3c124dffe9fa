import pytest

from journals.spec.errors import SpecError
from journals.spec.journal_pb2 import JournalSpec
from journals.spec.templates import check_template, validate_template
from tests.spec.answers import rows

TIME = ".Spool.FirstAppendTime"


def verdict(template):
    for broker_judges, refusal in (True, "refused"), (False, "unknown"):
        try:
            validate_template(template)
            check_template(template, broker_judges=broker_judges)
        except SpecError:
            return refusal
    return "accepted"


def test_templates_are_judged_as_gazette_judges_them_or_not_at_all():
    unknown = set()
    for row in rows("specs"):
        template = JournalSpec.FromString(bytes.fromhex(row["spec_hex"])).fragment.path_postfix_template
        if verdict(template) == "unknown":
            unknown.add(template.split()[1])
        elif row["field"] in (None, "fragment.path_postfix_template"):
            assert verdict(template) == ("accepted" if row["valid"] else "refused"), template
    assert unknown == {"index", "len", "if", "with", "$n", "$undefined", "template"}


@pytest.mark.parametrize(
    "action, expected",
    [
        (f'{TIME}.Hour | printf "%02d"', "accepted"),
        (f'printf "%d/%s" {TIME}.Year {TIME}.Month.String', "accepted"),
        (f"{TIME}.AddDate 0 0 -1", "accepted"),
        (".Spool.Frist", "refused"),
        (".Spool.ContentName", "refused"),
        (f"{TIME}.Format", "refused"),
        (f"{TIME}.ISOWeek", "refused"),
        (f'{TIME}.Year "2006"', "refused"),
        (f'printf "%d" {TIME}.Huor', "refused"),
        (f"{TIME}.Format “2006”", "unknown"),
        (f'{TIME}.Format "\\q"', "unknown"),
        (f'({TIME}.Format "2006")', "unknown"),
        ("printf .Name", "unknown"),
    ],
)
def test_the_usual_forms_are_checked(action, expected):
    assert verdict(f"day={{{{ {action} }}}}") == expected


def test_a_misspelt_field_is_named_with_those_that_exist():
    with pytest.raises(SpecError, match=r"no '.Spool.Frist'; expected one of .*FirstAppendTime"):
        check_template("{{ .Spool.Frist }}")
