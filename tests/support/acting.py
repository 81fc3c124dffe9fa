from journals.access.actors import Actor, Role, Scope
from journals.control.scheduling import schedule
from journals.control.upcoming import list_timers
from journals.models import Journal
from journals.policies import save_policy
from journals.spec.selectors import parse_selector
from tests.support.journals import TESTER, put, spec


def act(region, action, journal=None, *, actor=TESTER, **options):
    return schedule(region, action, actor=actor, journal=journal, **options)


def add_policy(region, name="rule", *, actor=TESTER, **fields):
    return save_policy(region, {"name": name, "enabled": True} | fields, actor=actor)


def add_tenant(region, tenant, count, **labels):
    names = [f"{tenant}/part-{number:03}" for number in range(count)]
    put(region, *(spec(name, tenant=tenant, **labels) for name in names))
    return names


def limited_to(selector, name="limited"):
    return Actor(name, (Scope(None, parse_selector(selector)),), Role.ADMIN)


def stored(name):
    return Journal.objects.get(name=name)


def state(name):
    return Journal.objects.filter(name=name).values_list("state", flat=True).first() or "gone"


def states(prefix=""):
    return set(Journal.objects.filter(name__startswith=prefix).values_list("state", flat=True))


def waiting(**filters):
    return [(timer.action, timer.journal, timer.due_at) for timer in list_timers(actor=TESTER, **filters)]


def counts(operation):
    operation.refresh_from_db()
    return operation.counts
