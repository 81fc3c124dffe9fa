import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.installation import Installation
from tests.support.servers import ROOT, wait_until
from tests.support.serving import Child

SCRIPT = """
import sys
import django
django.setup()
from django.core.management import call_command
call_command("migrate", verbosity=0)
call_command("makemigrations", check=True, verbosity=0)

from bare.tasks import scheduler, touch
scheduler.after("soon", 0.5, touch)
scheduler.after("next year", 3e7, touch)
assert "celery" not in sys.modules

from django.contrib.auth.models import User
from django.test import Client
client = Client()
client.force_login(User.objects.create_superuser("operator"))
button = f"/admin/lifecycle/transition/{scheduler.transitions.get(key='next year').id}/do/run_now/"
assert button in client.get("/admin/lifecycle/transition/").text
assert "Made 1 transition due now" in client.post(button, follow=True).text
assert not {"journals", "project", "unfold"} & set(sys.modules)
"""


def test_lifecycle_works_alone_and_a_worker_finds_what_a_process_with_no_broker_left(tmp_path):
    (tmp_path / "bare").symlink_to(Path(__file__).parent / "bare")
    project = Installation(tmp_path, DJANGO_SETTINGS_MODULE="bare.settings", PYTHONPATH=f"{ROOT}:{tmp_path}")
    subprocess.run([sys.executable, "-c", SCRIPT], env=project.environment, cwd=tmp_path, check=True)
    with Child(project, [sys.executable, "-m", "celery", "--app=bare", "worker", "--pool=solo"]):
        wait_until(lambda: (tmp_path / "soon").exists() and (tmp_path / "next year").exists())


@pytest.mark.parametrize("url", ["amqp://:secret@127.0.0.1", "redis://:secret@127.0.0.1:port/0"])
def test_a_bad_redis_url_is_refused_without_being_shown(tmp_path, url):
    result = Installation(tmp_path, REDIS_URL=url).run("help", check=False)
    assert result.returncode
    assert "REDIS_URL must look like" in result.stderr
    assert "secret" not in result.stderr
