"""Settings, read from the environment. docs/configuration.md lists every variable."""
# ruff: noqa: F403

from project.settings.admin import *
from project.settings.api import *
from project.settings.core import *
from project.settings.journals import *
from project.settings.web import *
from project.settings.worker import *
