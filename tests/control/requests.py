"""Two people and a shell, and the latest request among them."""

import pytest

from journals.access.actors import Actor
from journals.catalog.approvals import ApprovalNeeded
from journals.control import approving
from journals.models.approval import Approval

ADA, BOB, SHELL = (Actor.unlimited(name) for name in ("ada", "bob", "shell:root"))


def latest():
    return Approval.objects.first()


def approve(actor=BOB):
    return approving.approve(latest(), actor=actor)


def needs_approval():
    return pytest.raises(ApprovalNeeded, match=r"request \d+ is waiting")
