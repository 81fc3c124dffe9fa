from io import StringIO

from django.core.management import call_command

from journals.models.audit import AuditEntry
from tests.admin.browser import browser, tab  # noqa: F401
from tests.admin.conftest import administrator, hidden_fields, operator  # noqa: F401


def shell(*arguments):
    call_command(*arguments, stdout=(out := StringIO()))
    return out.getvalue()


def agree(client, address, form=None):
    """Send the form, and then answer the question that it leads to."""
    return client.post(address, hidden_fields(client.post(address, form)), follow=True)


def recorded(kind):
    entries = AuditEntry.objects.filter(action__startswith=f"{kind}.").order_by("id")
    return list(entries.values_list("actor", "action", "subject"))
