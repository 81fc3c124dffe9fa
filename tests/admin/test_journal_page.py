import pytest
from django.db import connection

from journals.admin import journal_page
from journals.control.scheduling import schedule
from journals.models import Change, Journal
from journals.spec.journal_pb2 import Route
from tests.admin.conftest import JOURNALS, signed_in, text_of
from tests.support.journals import TESTER, put, remove, spec

NAME = "shop/orders"


def values(response):
    """The form as a browser would send it back."""
    fields = {field.name: field.value() for field in response.context["form"]}
    return {name: str(value).replace("\n", "\r\n") for name, value in fields.items() if value is not None}


def opened(client):
    address = f"{JOURNALS}{Journal.objects.get(name=NAME).pk}/change/"
    return address, values(client.get(address))


def test_a_form_saved_unchanged_changes_nothing(region, operator):
    odd = spec(NAME, [("app", "a=b"), ("app", "c"), ("bare", "")])
    odd.flags, odd.max_append_rate, odd.fragment.length = odd.O_RDWR, 1_000_001, 1025
    odd.fragment.stores.extend(["s3://one/", "gs://two/a,s3://b/"])
    odd.fragment.retention.FromNanoseconds(86_400_000_000_001)
    odd.fragment.path_postfix_template = ' {{ "x" }}\ny '
    odd.suspend.level, odd.suspend.offset = odd.Suspend.FULL, 1000
    put(region, odd)
    address, form = opened(operator)
    assert "Nothing was changed" in operator.post(address, form, follow=True).text
    assert Change.objects.count() == 1


@pytest.mark.parametrize(
    ("field", "typed", "message"),
    [
        ("length", "256 M", "is not a size"),
        ("length", "1 B", "1 KiB to 16 GiB"),
        ("retention", "a month", "is not a duration"),
        ("flush_interval", "1s", "1m or more"),
        ("replication", "9", "expected 1 to 5"),
        ("replication", "9" * 30, "expected"),
        ("labels", "env=a b", "contains ' '"),
        ("stores", "ftp://host/", "ftp"),
    ],
)
def test_a_bad_value_is_explained_beside_its_field_and_kept(field, typed, message, region, operator):
    put(region, spec(NAME))
    address, form = opened(operator)
    response = operator.post(address, form | {field: typed})
    assert message in response.context["form"].errors[field][0]
    assert values(response)[field] == typed


def test_a_conflict_on_the_same_field_is_shown_before_it_is_overwritten(region, operator):
    put(region, spec(NAME, env="qa"))
    address, form = opened(operator)
    put(region, spec(NAME, env="theirs"))
    conflict = operator.post(address, form | {"labels": "env=mine"})
    assert "<del>theirs</del> <ins>mine</ins>" in conflict.text
    assert Journal.objects.get().labels == (("env", "theirs"),)
    operator.post(address, values(conflict))
    assert Journal.objects.get().labels == (("env", "mine"),)


def test_a_form_whose_journal_was_deleted_keeps_what_was_typed(region, operator):
    put(region, spec(NAME))
    address, form = opened(operator)
    remove(region, NAME)
    conflict = operator.post(address, form | {"retention": "9d"})
    assert "was deleted while you were editing" in conflict.text
    assert values(conflict)["retention"] == "9d"
    assert not Journal.objects.exists()


def test_an_edit_cannot_move_a_journal_out_of_the_grant(region):
    put(region, spec(NAME, team="mine"))
    limited = signed_in("operator", "team=mine")
    address, form = opened(limited)
    assert "Not authorized" in limited.post(address, form | {"labels": "team=theirs"}).text
    assert Change.objects.count() == 1


@pytest.mark.parametrize(("after", "state"), [("", "active"), ("2h", "pending")])
def test_a_new_journal_needs_only_a_name_and_never_replaces_one(after, state, region, operator):
    form = values(operator.get(f"{JOURNALS}add/")) | {"name": NAME, "after": after}
    operator.post(f"{JOURNALS}add/", form)
    assert Journal.objects.get(name=NAME).state == state
    assert "already exists" in operator.post(f"{JOURNALS}add/", form).text


def test_the_route_names_its_primary(region, operator):
    put(region, spec(NAME))
    members = [{"zone": "a", "suffix": "first"}, {"zone": "b", "suffix": "second"}]
    Journal.objects.update(encoded_route=Route(members=members, primary=1).SerializeToString())
    assert "a/first b/second primary" in text_of(operator.get(opened(operator)[0]))


def test_a_deleted_journal_is_found_in_history_and_restored(region, operator):
    put(region, spec(NAME, env="qa"))
    revision = remove(region, NAME)
    assert "Deleted" in operator.get(f"{JOURNALS}named/", {"name": NAME}, follow=True).text
    operator.post(
        f"/admin/journals/change/restore/?journal={NAME}&revision={revision}", {"expected_revision": 0}
    )
    assert Journal.objects.get().labels == (("env", "qa"),)


@pytest.mark.django_db(transaction=True)
def test_a_save_holds_no_transaction_even_where_requests_are_atomic(region, operator, monkeypatch):
    put(region, spec(NAME))
    address, form = opened(operator)
    monkeypatch.setitem(connection.settings_dict, "ATOMIC_REQUESTS", True)
    apply, inside = journal_page.apply, []

    def watched(*arguments, **options):
        inside.append(connection.in_atomic_block)
        return apply(*arguments, **options)

    monkeypatch.setattr(journal_page, "apply", watched)
    operator.post(address, form)
    assert inside == [False]


def test_a_new_journal_can_wait_for_activation(operator):
    form = values(operator.get(f"{JOURNALS}add/")) | {"name": NAME, "pending": "on"}
    operator.post(f"{JOURNALS}add/", form)
    assert Journal.objects.get().state == "pending"


def test_a_hold_is_explained_and_is_no_line_of_the_form(region, operator):
    put(region, spec(NAME, env="qa"))
    schedule(region, "hold", actor=TESTER, journal=NAME, reason="case 17")
    address, form = opened(operator)
    assert form["labels"] == "env=qa"
    assert "Nothing was changed" in operator.post(address, form, follow=True).text
    for page in address, "/admin/":
        text = text_of(operator.get(page))
        assert "case 17" in text and "tester" in text


@pytest.mark.parametrize("actions", [["hold"], ["delete"], ["freeze", "delete"]])
def test_a_duplicate_has_nothing_of_what_was_done_to_its_original(actions, region, operator):
    put(region, spec(NAME, env="qa"))
    for action in actions:
        schedule(region, action, actor=TESTER, journal=NAME)
    operator.post(
        f"{JOURNALS}add/", values(operator.get(f"{JOURNALS}add/?like={NAME}")) | {"name": "shop/copy"}
    )
    copy = Journal.objects.get(name="shop/copy")
    assert (copy.spec, copy.state, copy.is_held) == (spec("shop/copy", env="qa"), "active", False)


def test_stores_may_be_separated_by_commas(region, operator):
    put(region, spec(NAME))
    address, form = opened(operator)
    operator.post(address, form | {"stores": "s3://new/, s3://old/\r\ngs://older/"})
    assert Journal.objects.get().spec.fragment.stores == ["s3://new/", "s3://old/", "gs://older/"]
