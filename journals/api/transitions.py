"""Lifecycle actions, now or later."""

from typing import Any, cast

from django.urls import path
from rest_framework import serializers
from rest_framework.response import Response

from journals.access.actors import Role
from journals.api.endpoint import Endpoint, call
from journals.api.inputs import Strict, TimingFields, optional_text, reason_field, selector_field
from journals.api.operations import AcknowledgementSerializer
from journals.api.paging import PageQuery, page, page_of
from journals.control import upcoming
from journals.control.cancelling import cancel, cancel_timers
from journals.control.explaining import explain
from journals.control.scheduling import schedule
from journals.errors import NotFound, Refused
from journals.models import PURGE, REMOVE, UNDELETE, Action, OperationState, Timer
from journals.policies import find_policy
from lifecycle.models import State

_TIMER_ACTIONS = [*Action.values, REMOVE, UNDELETE, PURGE]


class Targets(Strict):
    journal = optional_text("Give one of `journal`, `journals` and `selector`.")
    journals = serializers.ListField(child=serializers.CharField(), required=False, allow_null=True)
    selector = selector_field(required=False, allow_null=True)
    action = serializers.ChoiceField(Action.values)
    where = optional_text("Conditions such as `idle>30d`, alone or with `selector`.")
    reason = reason_field(allow_null=True)
    allow_wildcard = serializers.BooleanField(
        default=False, help_text="Accept a selector that is empty, or has a label with no value."
    )


class ScheduleSerializer(Targets, TimingFields):
    grace = optional_text(
        "For `delete` and `erase`: how long a journal stays frozen before it goes; 24h unless given."
    )
    update = serializers.DictField(  # type: ignore[assignment]
        required=False, help_text='For `update`, such as `{"labels": {"tier": "cold", "old": null}}`.'
    )
    preview = serializers.BooleanField(default=False, help_text="Only show what it would do.")
    sort = optional_text("A field such as `-bytes`. It orders the sample, and chooses with `limit`.")
    limit = serializers.IntegerField(required=False, allow_null=True, help_text="Only the first so many.")
    yes = serializers.BooleanField(default=False, help_text="Without it, `prune` and `erase` only preview.")
    even_if_used = serializers.BooleanField(default=False, help_text="Delete a journal that a shard uses.")
    discard_unstored = serializers.BooleanField(
        default=False, help_text="Delete without waiting for content to be stored, and lose it."
    )


class CancelSerializer(Targets):
    action = serializers.ChoiceField(Action.values, allow_null=True, help_text="Null for every action.")


class CancelledSerializer(serializers.Serializer):
    cancelled = serializers.BooleanField()
    count = serializers.IntegerField(help_text="How many journals had something to cancel.")


class TransitionSerializer(serializers.Serializer):
    id = serializers.IntegerField()
    journal = serializers.CharField()
    action = serializers.ChoiceField(_TIMER_ACTIONS, help_text="`remove` ends a deletion's grace.")
    erases = serializers.BooleanField(help_text="Whether it is part of an erase, which destroys content.")
    due_at = serializers.DateTimeField()
    update = serializers.DictField()  # type: ignore[assignment]
    actor = serializers.CharField()
    reason = serializers.CharField()
    policy = serializers.IntegerField(allow_null=True)
    operation = serializers.IntegerField(allow_null=True)
    state = serializers.ChoiceField(State.values)
    attempts = serializers.IntegerField()
    error = serializers.CharField()


class TransitionsQuery(PageQuery):
    journal = serializers.CharField(required=False)
    action = serializers.ChoiceField(_TIMER_ACTIONS, required=False)
    prefix = serializers.CharField(required=False, help_text="The start of a journal's name.")
    author = serializers.CharField(required=False, help_text="Part of the name of whoever scheduled it.")
    policy = serializers.CharField(required=False, help_text="A policy's name.")
    only = serializers.ChoiceField(["overdue", "failed"], required=False)


class UpcomingSerializer(serializers.Serializer):
    action = serializers.ChoiceField(_TIMER_ACTIONS)
    due_at = serializers.DateTimeField(allow_null=True)
    because = serializers.CharField()
    obstacle = serializers.CharField(help_text="Why it will not happen as things stand.")


class ExplanationSerializer(serializers.Serializer):
    results = UpcomingSerializer(many=True)


class ExplainQuery(Strict):
    journal = serializers.CharField()


class DueDaySerializer(serializers.Serializer):
    date = serializers.DateField()
    actions = serializers.DictField(child=serializers.IntegerField())


class DueSerializer(serializers.Serializer):
    results = DueDaySerializer(many=True)


class DaysQuery(Strict):
    days = serializers.IntegerField(default=30, min_value=1, max_value=3660)


class Transitions(Endpoint):
    @call("list_transitions", Role.VIEWER, query=TransitionsQuery, returns=page_of(TransitionSerializer))
    def get(self) -> Any:
        """List waiting and failed timers, soonest first."""
        filters = self.given("journal", "action", "prefix", "author")
        if name := self.query.get("policy"):
            filters["policy"] = find_policy(self.region, name, actor=self.actor)
        timers = upcoming.list_timers(actor=self.actor, region=self.region, **filters)
        if only := self.query.get("only"):
            timers = upcoming.overdue(timers) if only == "overdue" else timers.failed()
        return page(self, timers, _show, "due_at", "id")

    @call(
        "schedule",
        Role.OPERATOR,
        body=ScheduleSerializer,
        returns={200: AcknowledgementSerializer, 202: AcknowledgementSerializer},
    )
    def post(self) -> Response:
        """Run an action now, after a delay or at a time.

        The status is 202 if it is yet to happen. For many journals it makes an operation; with `preview`,
        that waits to be confirmed. One that needs approval is an operation in the state `awaiting`.
        """
        answer = schedule(self.region, actor=self.actor, **self.body)
        operation = answer.operation
        accepted = (
            operation.state != OperationState.PREVIEWED
            if operation
            else answer.due_at and not self.body["preview"]
        )
        return Response(AcknowledgementSerializer(answer).data, 202 if accepted else 200)


class Cancel(Endpoint):
    @call("cancel", Role.OPERATOR, body=CancelSerializer, returns=CancelledSerializer)
    def post(self) -> Any:
        """Call off an action, whoever scheduled it.

        Cancelling `delete` also puts back a journal that is in its grace.
        """
        return _cancelled(cancel(self.region, actor=self.actor, **self.body))


class Explain(Endpoint):
    @call("explain", Role.VIEWER, query=ExplainQuery, returns=ExplanationSerializer)
    def get(self) -> Any:
        """Show what happens to a journal next, and why."""
        steps = explain(self.region, self.query["journal"], actor=self.actor)
        return ExplanationSerializer({"results": steps}).data


class Due(Endpoint):
    @call("count_due", Role.VIEWER, query=DaysQuery, returns=DueSerializer)
    def get(self) -> Any:
        """Count the timers due today and on each of the next days, by action."""
        timers = upcoming.list_timers(actor=self.actor, region=self.region)
        days = upcoming.due_by_day(timers, self.query["days"])
        return {"results": [{"date": day, "actions": counts} for day, counts in days]}


class OneTransition(Endpoint):
    @call("cancel_transition", Role.OPERATOR, returns=CancelledSerializer)
    def delete(self, id: int) -> Any:
        """Call off just this timer."""
        return _cancelled(cancel_timers([_find(self, id)], actor=self.actor))


class Run(Endpoint):
    @call("run_transition", Role.OPERATOR, status=202)
    def post(self, id: int) -> None:
        """Run a waiting timer now, or retry a failed one."""
        if not upcoming.run_now([_find(self, id)], actor=self.actor):
            raise Refused(f"timer {id} has already started")


def _find(view: Endpoint, id: int) -> Timer:
    if timer := upcoming.list_timers(actor=view.actor, region=view.region).filter(pk=id).first():
        return cast(Timer, timer)
    raise NotFound(f"region {view.region} has no timer {id}")


def _cancelled(count: int) -> dict[str, Any]:
    return {"cancelled": count > 0, "count": count}


def _show(timer: Timer) -> dict[str, Any]:
    return {
        "id": timer.pk,
        "journal": timer.journal,
        "action": timer.action,
        "erases": timer.erases,
        "due_at": timer.due_at,
        "update": timer.update,
        "actor": timer.actor,
        "reason": timer.reason,
        "policy": timer.policy_id,
        "operation": timer.operation_id,
        "state": timer.state,
        "attempts": timer.attempts,
        "error": timer.error.partition("\n")[0],
    }


IN_REGION = [
    path("transitions/", Transitions.as_view()),
    path("transitions/cancel/", Cancel.as_view()),
    path("transitions/explain/", Explain.as_view()),
    path("transitions/due/", Due.as_view()),
    path("transitions/<int:id>/", OneTransition.as_view()),
    path("transitions/<int:id>/run/", Run.as_view()),
]
