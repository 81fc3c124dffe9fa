"""Calls to a Gazette consumer, any process of which answers for all of its shards. It loads gRPC."""

from collections.abc import Sequence

from journals.cluster.connection import CALL_SECONDS, Connection, translated_errors
from journals.cluster.errors import ClusterError
from journals.spec.shard_pb2 import ShardListResponse, ShardSpec, StatRequest, StatResponse
from journals.spec.tokens import Capability


class ConsumerClient(Connection):
    def list_shards(self, seconds: float = CALL_SECONDS) -> list[ShardSpec]:
        """All of them, or an error."""
        if self._credentials.is_limited():
            raise ClusterError(
                "the token has a selector, which hides shards; the consumer needs keys, or a token with none"
            )
        with translated_errors():
            response = ShardListResponse.FromString(
                self._channel.unary_unary("/consumer.Shard/List")(
                    b"", **self._options(Capability.LIST, seconds)
                )
            )
        if response.status:
            raise ClusterError(f"its listing failed with status {response.status}")
        return [each.spec for each in response.shards]

    def read_through(self, shards: Sequence[str], seconds: float = CALL_SECONDS) -> dict[str, dict[str, int]]:
        """How far each shard has read each source. One that is not running is left out."""
        stat = self._channel.unary_unary("/consumer.Shard/Stat")
        options = self._options(Capability.READ, seconds)
        calls = {
            shard: stat.future(StatRequest(shard=shard).SerializeToString(), **options) for shard in shards
        }
        return {
            shard: dict(answer.read_through)
            for shard, answer in self._answers(calls, StatResponse).items()
            if not (isinstance(answer, ClusterError) or answer.status)
        }


def recovery_log(shard: ShardSpec) -> str:
    """Empty for a shard that keeps its state elsewhere."""
    return shard.recovery_log_prefix and f"{shard.recovery_log_prefix}/{shard.id}"


def source_journal(source: ShardSpec.Source) -> str:
    return source.journal.partition(";")[0]
