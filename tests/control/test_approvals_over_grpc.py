from datetime import timedelta

import grpc
import pytest

from journals.access.actors import Actor
from journals.access.grpc_tokens import issue_grpc_token
from journals.catalog.approvals import set_threshold
from journals.control.approving import approve
from journals.errors import Forbidden
from journals.models import Journal
from journals.models.approval import Approval
from journals.spec import journal_pb2 as pb
from tests.rpc.conftest import loop, region, sidecar, start_sidecar  # noqa: F401
from tests.support.acting import add_tenant
from tests.support.journals import TESTER

# ruff: noqa: F811


def test_apply_calls_add_up_over_an_issuers_tokens_and_pass_once_approved(region, sidecar):
    names, ada = add_tenant(region, "acme", 2), Actor.unlimited("ada")
    set_threshold(region, 1, actor=TESTER)
    first, second = (
        sidecar.stub(issue_grpc_token(timedelta(hours=1), actor=ada, write=True, name=name))
        for name in ("one", "two")
    )

    def delete(stub, name):
        return stub.apply(pb.ApplyRequest(changes=[{"delete": name, "expect_mod_revision": -1}]))

    delete(first, names[0])
    with pytest.raises(grpc.RpcError, match=r"request \d+ is waiting"):
        delete(second, names[1])
    with pytest.raises(Forbidden):
        approve(Approval.objects.get(), actor=ada)
    assert Journal.objects.count() == 1
    approve(Approval.objects.get(), actor=Actor.unlimited("bob"))
    assert (delete(second, names[1]).status, Journal.objects.count()) == (pb.OK, 0)
