from tests.cluster.conftest import fake_consumer, shards  # noqa: F401
from tests.link.conftest import eu, fake, gazette  # noqa: F401
from tests.stores.conftest import disk  # noqa: F401
