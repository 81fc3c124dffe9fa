from importlib import import_module

from django.apps import apps

from journals.access.actors import Actor
from journals.access.users import add_user
from journals.control.leavers import authors_with_work
from tests.api.client import SHELL
from tests.support.acting import act, add_policy, add_tenant


def test_authors_who_were_removed_before_the_upgrade_count_as_removed(region, timeline):
    names = add_tenant(region, "acme", 3)
    add_user("here", groups=["operator"], actor=SHELL)
    for author, name in zip(["here", "gone", "shell:root"], names, strict=True):
        act(region, "freeze", name, after="1d", actor=Actor.unlimited(author))
    add_policy(region, selector="tenant=acme", action="suspend", after="1d", actor=Actor.unlimited("lost"))
    import_module("journals.migrations.0004_accounts").mark_removed_authors(apps, None)
    standings = {author.name: author.standing for author in authors_with_work(actor=SHELL)}
    assert standings == {"gone": "has been removed", "lost": "has been removed", "here": ""}
