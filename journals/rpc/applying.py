"""Apply. It blocks."""

from journals.access.actors import Actor, Role, Scope
from journals.access.grpc_tokens import issuers_of
from journals.access.reach import find_region
from journals.actions.securing import secure_at_once
from journals.catalog.applying import apply
from journals.errors import Conflict
from journals.rpc.messages import header
from journals.spec.edits import edits_from_request
from journals.spec.journal_pb2 import ETCD_TRANSACTION_FAILED, OK, ApplyRequest, ApplyResponse
from journals.spec.tokens import Claims


def serve_apply(region_name: str, claims: Claims, encoded_request: bytes) -> bytes:
    edits = edits_from_request(ApplyRequest.FromString(encoded_request))
    name = f"grpc:{claims.subject}" if claims.subject else "grpc"
    issuers = issuers_of(claims.key) if claims.key else ()
    actor = Actor(name, (Scope(region_name, claims.selector),), Role.OPERATOR, issuers)
    region = find_region(region_name, actor=actor)
    status, revision = OK, region.revision
    try:
        if edits:
            secured = secure_at_once(region, edits, actor=actor)
            # Gazette's clients take the answer's revision as the new mod_revision of all that they sent.
            revision = apply(region, secured, actor=actor, rewrite_unchanged=True).revision
    except Conflict:
        region.refresh_from_db(fields=["revision"])
        status, revision = ETCD_TRANSACTION_FAILED, region.revision
    return ApplyResponse(status=status, header=header(region.cluster_id, revision)).SerializeToString()
