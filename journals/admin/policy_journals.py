"""A policy's journals that are due, waiting, refused or exempt."""

from django.http import HttpResponse

from journals.access.actors import Role
from journals.admin.navigation import POLICIES
from journals.admin.pages import Page, Routes, view
from journals.admin.paging import paginate
from journals.admin.policy_form import find
from journals.errors import NotFound
from journals.models import Policy
from journals.policies.exemptions import lift_exemptions
from journals.policies.refusals import retry_refusals
from journals.policies.standings import Standing, choose, count_standings, list_matches
from journals.spec.errors import show
from journals.templatetags.almanac import counted

_VERBS: dict[str, str] = {Standing.REFUSED: "Retry", Standing.EXEMPT: "Lift"}


@view(POLICIES)
def journals(page: Page, pk: int) -> HttpResponse:
    policy, standing = find(page, pk), page.query("standing") or Standing.DUE.value
    if standing not in list(Standing):
        raise NotFound(f"a policy has no list of {show(standing)} journals")
    return page.render(
        "policy_journals",
        f"Journals of {policy}",
        policy=policy,
        standing=standing,
        verb=_VERBS.get(standing),
        standings=count_standings(policy, actor=page.actor),
        window=paginate(page, list_matches(policy, Standing(standing), actor=page.actor), "journal"),
    )


@view(POLICIES, get=None, post=Role.OPERATOR)
def retry(page: Page, pk: int) -> HttpResponse:
    policy = find(page, pk)
    count = retry_refusals(policy, _chosen(page), actor=page.actor)
    message = f"Policy {policy} will try {counted(count, 'journal')} again."
    return page.done(message, "policy_journals", pk, standing=Standing.REFUSED.value)


@view(POLICIES, get=None, post=Role.OPERATOR)
def lift(page: Page, pk: int) -> HttpResponse:
    policy = find(page, pk)
    names = choose(policy, Standing.EXEMPT, _chosen(page), page.actor)
    question = f"Lift the exemption of {counted(len(names), 'journal')}?"
    effect = f"Policy {policy} will {policy.action} each when it is due, and at once if that time has passed."
    if asking := page.ask(question, "Lift", effect, listed=names):
        return asking
    lifted = lift_exemptions(policy, _chosen(page), actor=page.actor)
    message = f"Lifted for {counted(lifted.journals, 'journal')}, with {lifted.due_now:,} due at once."
    return page.done(message, "policy_journals", pk, standing=Standing.EXEMPT.value)


def _chosen(page: Page) -> list[str] | None:
    return None if "all" in page.request.POST else page.request.POST.getlist("journal")


PAGES: Routes = {
    Policy: [
        ("<int:pk>/journals/", journals, "policy_journals"),
        ("<int:pk>/retry/", retry, "retry_policy"),
        ("<int:pk>/lift/", lift, "lift_exemptions"),
    ],
}
