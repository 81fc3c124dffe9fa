"""Whose work is waiting, adopting it, and deactivating its author."""

from django.contrib.auth.models import User
from django.http import HttpResponse

from journals.access.actors import Role
from journals.access.lockouts import end_lockout, list_lockouts
from journals.access.rights import actor_for, describe_reach
from journals.access.users import edit_user, find_user
from journals.admin.navigation import AUTHORS
from journals.admin.pages import Page, Routes, view
from journals.control.leavers import Work, adopt, authors_with_work, work_of
from journals.models import Journal
from journals.templatetags.almanac import counted


@view(AUTHORS)
def author_list(page: Page) -> HttpResponse:
    return page.render("authors", authors=authors_with_work(actor=page.actor))


@view(AUTHORS)
def author(page: Page) -> HttpResponse:
    work = work_of(page.query("name"), actor=page.actor)
    if not (page.can_administer and (account := User.objects.filter(username=work.name).first())):
        return page.render("author", work.name, work=work)
    lockouts = [each for each in list_lockouts(actor=page.actor) if each.user == work.name]
    reach = describe_reach(actor_for(account))
    return page.render("author", work.name, work=work, account=account, reach=reach, lockouts=lockouts)


@view(AUTHORS, get=None, post=Role.OPERATOR)
def adopt_work(page: Page) -> HttpResponse:
    work = work_of(page.query("name"), actor=page.actor)
    detail = "It then acts with your rights. Overdue timers run at once, and so may a policy that was paused."
    question = f"Adopt the work of {work.name}?"
    if work.is_adoptable and (asking := page.ask(question, "Adopt", detail, listed=_listed(work))):
        return asking
    adopt(work, actor=page.actor)
    return page.done(f"You have adopted the work of {work.name}.", "author", name=page.actor.name)


@view(AUTHORS, get=None, post=Role.ADMIN)
def deactivate(page: Page) -> HttpResponse:
    user = find_user(page.query("name"))
    work = work_of(user.username, actor=page.actor)
    tokens = [f"REST token {token.token_key} of {token.user}" for token in work.tokens]
    tokens += [f"gRPC token {token.name or token.key}" for token in work.grpc_tokens]
    details = [
        "Their sessions, their tokens and the tokens that they issued end for good.",
        "Whatever of theirs destroys or restricts pauses until someone adopts it. Holds stay.",
    ]
    if asking := page.ask(f"Deactivate {user}?", "Deactivate", *details, listed=_listed(work) + tokens):
        return asking
    edit_user(user, active=False, actor=page.actor)
    return page.done(f"{user} is deactivated.", "author", name=work.name)


@view(AUTHORS, get=None, post=Role.ADMIN)
def activate(page: Page) -> HttpResponse:
    user = edit_user(find_user(page.query("name")), active=True, actor=page.actor)
    return page.done(
        f"{user} is active. Their old tokens and sessions stay ended.", "author", name=user.username
    )


@view(AUTHORS, get=None, post=Role.ADMIN)
def unlock(page: Page) -> HttpResponse:
    end_lockout(name := page.query("name"), actor=page.actor)
    return page.done(f"{name} can sign in again.", "author", name=name)


def _listed(work: Work) -> list[str]:
    return [
        *(f"Policy {each} in {each.region}: {each.action}" for each in work.policies),
        *(f"Operation {each.pk} in {each.region}: {each.action}" for each in work.operations),
        *(
            f"{counted(each.journals, 'timer')} in {each.region}: {each.action}, {each.overdue:,} overdue"
            for each in work.timers
        ),
    ]


PAGES: Routes = {
    Journal: [
        ("authors/", author_list, "authors"),
        ("authors/work/", author, "author"),
        ("authors/adopt/", adopt_work, "adopt_work"),
        ("authors/deactivate/", deactivate, "deactivate_user"),
        ("authors/activate/", activate, "activate_user"),
        ("authors/unlock/", unlock, "end_lockout"),
    ],
}
