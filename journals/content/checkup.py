"""Tries a linked region's cluster and consumers now, for `doctor`."""

from collections.abc import Iterator
from contextlib import contextmanager

from journals.cluster.errors import ClusterError, Unauthorized, Unimplemented
from journals.content.measuring import brokers_of
from journals.content.shards import list_shards
from journals.errors import Unavailable
from journals.models import Region
from journals.models.usage import Consumer

SECONDS = 5.0
# It need not exist: a broker checks the token before it looks.
_ANY_JOURNAL = "almanac/doctor"


def check_cluster(region: Region) -> None:
    """Raises Unavailable, whose text says what to do."""
    with _advising(f"the cluster at {region.gazette_address}", region, "--gazette", "--keys-from"):
        with brokers_of(region) as cluster:
            cluster.require_supported_version(SECONDS)
            cluster.look_up([_ANY_JOURNAL], SECONDS)
            answer = cluster.list_fragments([_ANY_JOURNAL], SECONDS)[_ANY_JOURNAL]
        if isinstance(answer, Unauthorized):
            raise Unavailable(
                "the token lacks the READ capability, without which usage is unknown and deletions wait. "
                f"Put the cluster's keys, or a token that has READ, in {region.keys_from}"
            )


def check_consumer(consumer: Consumer) -> None:
    """Raises Unavailable, whose text says what to do."""
    with _advising(f"consumer {consumer}", consumer.region, "--consumer", "--consumer-keys-from"):
        list_shards(consumer.region, consumer)


@contextmanager
def _advising(what: str, region: Region, address_option: str, keys_option: str) -> Iterator[None]:
    try:
        yield
    except ClusterError as error:
        edit = f"almanac regions edit {region}"
        advice = f"Check the address (`{edit} {address_option}`) and the keys (`{keys_option}`)"
        if isinstance(error, Unauthorized):
            advice = f"Set the variable to its keys, or name another with `{edit} {keys_option}`"
        elif isinstance(error, Unimplemented):
            advice = f"That is no consumer; correct it with `{edit} {address_option}`"
        raise Unavailable(f"cannot use {what}: {error}. {advice}") from None
