from project.settings import *  # noqa: F403

ROOT_URLCONF = "tests.project.drill.urls"
CELERY_IMPORTS = ["tests.project.drill.work"]
SECURE_SSL_REDIRECT = False
