import psycopg
import pytest

from journals.client import Client
from journals.spec.edits import Edit
from tests.support.grpc_stub import make_token
from tests.support.installation import Installation
from tests.support.journals import spec
from tests.support.rest import Rest, admin_token
from tests.support.servers import PgBouncer
from tests.support.serving import Serving


@pytest.mark.slow
def test_everything_works_behind_pgbouncer_in_transaction_mode(tmp_path, postgres, redis):
    direct = postgres.create_database()
    with PgBouncer(postgres) as pooler:
        url = direct.replace(f":{postgres.port}/", f":{pooler.port}/")
        installation = Installation(tmp_path, DATABASE_URL=url, REDIS_URL=redis.url())
        installation.run("migrate")
        with Serving(installation) as server, Client(server.grpc_address, make_token()) as client:
            names = [f"shop/{number:04}" for number in range(2500)]  # more than a cursor reads at once
            client.apply([Edit(name, spec(name), 0) for name in names])
            watch = client.watch("name=shop/0000")
            next(watch)

            rest = Rest(server.url, admin_token(installation))
            assert len(rest.call("GET", "export/", params={"format": "ndjson"}).text.splitlines()) == 2500
            assert len(installation.run("journals", "list", "-o", "json").stdout.splitlines()) == 2500
            rest.post("transitions/", journal=names[0], action="freeze", after="10ms")
            assert next(watch).changed[0].spec.flags
            assert "FAIL" not in installation.run("doctor").stdout
            assert not installation.query(
                "SELECT 1 FROM pg_stat_activity WHERE query LIKE 'LISTEN%' AND datname = current_database()"
            )
            assert '"ERROR"' not in server.log

    with psycopg.connect(direct) as new_session:
        assert new_session.execute("SHOW enable_material").fetchone() == ("off",)
