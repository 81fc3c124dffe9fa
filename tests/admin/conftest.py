import re
from html import unescape

import pytest
from django.contrib.auth.models import Group, User
from django.test import Client
from django.utils.html import strip_tags

from journals.models.grant import Grant
from tests.admin.browser import browser, tab  # noqa: F401

JOURNALS = "/admin/journals/journal/"


def signed_in(role, selector=None, name=None):
    """A client for a new user, who is limited to the selector if there is one."""
    user = User.objects.create_user(name or role)
    user.groups.set(Group.objects.filter(name=role))
    if selector is not None:
        Grant.objects.create(user=user, all_regions=True, selector=selector)
    client = Client()
    client.force_login(user, backend="django.contrib.auth.backends.ModelBackend")
    return client


def text_of(response):
    return " ".join(unescape(strip_tags(re.sub(r"(?s)<(style|script).*?</\1>", "", response.text))).split())


def hidden_fields(response):
    """What the page's forms would send without being touched."""
    fields = {}
    for name, value in re.findall(r'<input type="hidden" name="(\w+)" value="(.*?)"', response.text):
        fields.setdefault(name, []).append(unescape(value))
    return fields


@pytest.fixture
def operator(db):
    return signed_in("operator")


@pytest.fixture
def administrator(db):
    return signed_in("admin")
