"""The sidecar's keys."""

from project.settings.environment import secret

ALMANAC_AUTH_KEYS = secret("ALMANAC_AUTH_KEYS")
