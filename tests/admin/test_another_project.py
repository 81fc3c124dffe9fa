import subprocess
import sys

from tests.support.servers import clean_environment

PROJECT = """
import django
from django.conf import settings

apps = "admin auth contenttypes sessions messages staticfiles".split()
settings.configure(
    SECRET_KEY="another project",
    ALLOWED_HOSTS=["testserver"],
    ROOT_URLCONF=__name__,
    STATIC_URL="/static/",
    DATABASES={"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": ":memory:"}},
    INSTALLED_APPS=["unfold", *(f"django.contrib.{app}" for app in apps), "knox", "lifecycle", "journals"],
    MIDDLEWARE=[
        "django.contrib.sessions.middleware.SessionMiddleware",
        "django.contrib.auth.middleware.AuthenticationMiddleware",
        "django.contrib.messages.middleware.MessageMiddleware",
    ],
    TEMPLATES=[{
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "APP_DIRS": True,
        "OPTIONS": {"context_processors": [
            "django.template.context_processors.request",
            "django.contrib.auth.context_processors.auth",
            "django.contrib.messages.context_processors.messages",
        ]},
    }],
)
django.setup()

from django.contrib import admin
from django.contrib.auth.models import User
from django.core.management import call_command
from django.test import Client
from django.urls import path

urlpatterns = [path("backoffice/", admin.site.urls)]
call_command("migrate", verbosity=0, skip_checks=False)
client = Client()
client.force_login(User.objects.create_superuser("root"))
assert "/backoffice/journals/policy/" in client.get("/backoffice/").text
assert "No journals yet" in client.get("/backoffice/journals/journal/").text
settings.UNFOLD = {"SIDEBAR": {"navigation": "journals.admin.navigation.sidebar"}}
assert "All is well" in client.get("/backoffice/journals/journal/dashboard/").text
"""


def test_the_pages_join_the_admin_of_another_project(tmp_path):
    command = [sys.executable, "-c", PROJECT]
    result = subprocess.run(command, env=clean_environment(), cwd=tmp_path, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
