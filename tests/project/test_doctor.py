import subprocess

import pytest

from tests.project.drills import frozen_with_the_lock
from tests.support.installation import Installation
from tests.support.servers import find_program, free_port
from tests.support.serving import Serving

pytestmark = pytest.mark.slow


def doctor(installation, *wrapper):
    """The exit code, and the lines of the parts that failed."""
    command = [*wrapper, *installation.command("doctor")]
    result = subprocess.run(command, env=installation.environment, capture_output=True, text=True)
    assert "Traceback" not in result.stderr
    return result.returncode, [line[5:] for line in result.stdout.splitlines() if line.startswith("FAIL")]


def test_a_healthy_installation_passes(installation):
    with Serving(installation, "worker"):
        assert doctor(installation) == (0, [])


def test_each_failure_is_named_with_what_to_do(production, redis, tmp_path):
    (root := tmp_path / "fragments").mkdir()
    production.run("regions", "add", "eu", "--gazette", f"127.0.0.1:{free_port()}", "--keys-from", "EU_KEYS")
    production.run("stores", "add", "file:///", "--region", "eu", "--root", root)
    root.rmdir()
    redis.demote()

    with frozen_with_the_lock(production, "default"):
        code, failures = doctor(production)

    expected = [
        ("redis", "point REDIS_URL at the primary"),
        ("workers", "almanac serve worker"),
        ("region default", "pg_stat_activity"),
        ("region eu: link", "almanac serve link"),
        ("region eu: cluster and keys", "EU_KEYS"),
        ("region eu: store file:///", str(root)),
    ]
    assert (code, len(failures)) == (1, len(expected)), failures
    for line, (part, advice) in zip(failures, expected, strict=True):
        assert line.startswith(f"{part}: ") and advice in line
    assert not production.query("SELECT 1 FROM lifecycle_transition WHERE handler = 'ping'")


def test_a_wrong_clock_and_a_full_redis_are_found(production, redis):
    with Serving(production, "worker"):
        redis.fill()
        _, (full, clock) = doctor(production, find_program("faketime"), "-m", "-f", "+60s")
    assert "maxmemory" in full and "60 s ahead of the database" in clock


def test_servers_that_are_down_are_each_reported(tmp_path):
    database, redis = f"postgres://me@127.0.0.1:{free_port()}/almanac", f"redis://127.0.0.1:{free_port()}"
    code, failures = doctor(Installation(tmp_path, DATABASE_URL=database, REDIS_URL=redis))
    assert (code, [line.partition(":")[0] for line in failures]) == (1, ["database", "redis"])
