"""The project's settings, with stock pages served beside its own."""

from project.settings import *  # noqa: F403

ROOT_URLCONF = "benchmarks.admin_urls"
