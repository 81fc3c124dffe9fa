"""HTTP: middleware, templates, static files and sign-in."""

import json
import os
import re
from datetime import timedelta

from django.core.exceptions import ImproperlyConfigured

from project.settings.environment import STANDALONE, env


def _listed(variable: str) -> list[str]:
    return env.str(variable, default="").replace(",", " ").split()


def _hosts() -> list[str]:
    hosts = _listed("ALMANAC_ALLOWED_HOSTS")
    for host in hosts:
        if "/" in host or ":" in host.rpartition("]")[2]:
            raise ImproperlyConfigured(
                f"ALMANAC_ALLOWED_HOSTS: {host!r} must be a host name alone, such as almanac.example.com"
            )
    return hosts


def _origins() -> list[str]:
    origins = [origin.removesuffix("/") for origin in _listed("ALMANAC_CSRF_ORIGINS")]
    for origin in origins:
        if not origin.startswith(("https://", "http://")) or origin.count("/") > 2:
            raise ImproperlyConfigured(
                f"ALMANAC_CSRF_ORIGINS: {origin!r} must be an origin, such as https://almanac.example.com"
            )
    return origins


def _text(variable: str, default: str = "") -> str:
    return os.environ.get(variable, "").strip() or default


def _issuer() -> str:
    if not (issuer := _text("ALMANAC_OIDC_ISSUER")):
        return ""
    # The client's secret goes there.
    if not (
        issuer.startswith("https://")
        or re.match(r"http://(localhost|127\.0\.0\.1|\[::1])(:\d+)?(/|$)", issuer)
    ):
        raise ImproperlyConfigured(f"ALMANAC_OIDC_ISSUER: {issuer!r} must start with https://")
    for variable in "ALMANAC_OIDC_CLIENT_ID", "ALMANAC_OIDC_CLIENT_SECRET", "ALMANAC_OIDC_GROUPS":
        if not _text(variable):
            raise ImproperlyConfigured(f"{variable} is required with ALMANAC_OIDC_ISSUER")
    return issuer


def _group_map() -> dict[str, list[str]]:
    """JSON, since a provider's names for groups may contain commas, spaces and equals signs."""
    problem = ImproperlyConfigured(
        'ALMANAC_OIDC_GROUPS must be JSON such as {"platform": "admin", "shop-devs": ["operator", "shop"]}'
    )
    try:
        given = json.loads(_text("ALMANAC_OIDC_GROUPS", "{}")).items()
    except (ValueError, AttributeError):
        raise problem from None
    groups = {theirs: own if isinstance(own, list) else [own] for theirs, own in given}
    if not all(isinstance(name, str) and 0 < len(name) <= 150 for own in groups.values() for name in own):
        raise problem
    return groups


def _passwords() -> bool:
    if (text := _text("ALMANAC_PASSWORDS", "on")).lower() not in ("on", "off"):
        raise ImproperlyConfigured(f"ALMANAC_PASSWORDS: {text!r} must be on or off")
    return text.lower() == "on"


ROOT_URLCONF = "project.urls"
LOOPBACK_HOSTS = ["localhost", "127.0.0.1", "[::1]"]
ALLOWED_HOSTS = [*LOOPBACK_HOSTS, *_hosts()]
CSRF_TRUSTED_ORIGINS = _origins()

# Served from the installed apps, so that there is no collectstatic step.
STATIC_URL = "/static/"
WHITENOISE_USE_FINDERS = True

# A form, such as pasted YAML, is read before anyone is asked to sign in. The API sets its own limits.
DATA_UPLOAD_MAX_MEMORY_SIZE = 16 * 2**20

MIDDLEWARE = [
    "project.https.require_https",
    "django.middleware.security.SecurityMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "axes.middleware.AxesMiddleware",
]

SECURE_SSL_REDIRECT = not STANDALONE
# project.https redirects instead of SecurityMiddleware, which can exempt a path but not a host.
SECURE_REDIRECT_EXEMPT = [""]
# Safe from any sender: a client that lies about this exposes only its own request.
SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https")
SECURE_HSTS_SECONDS = 0 if STANDALONE else 365 * 24 * 3600
SECURE_HSTS_INCLUDE_SUBDOMAINS = SECURE_HSTS_PRELOAD = True
SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = True

LOGIN_URL = "admin:login"
LOGIN_REDIRECT_URL = "admin:index"
CSRF_FAILURE_VIEW = "project.sites.csrf_failure"
PASSWORD_RESET_TIMEOUT = 10 * 60  # how long a sign-in link works

ALMANAC_PASSWORDS = _passwords()
ALMANAC_OIDC_ISSUER = _issuer()
ALMANAC_OIDC_CLIENT_ID = _text("ALMANAC_OIDC_CLIENT_ID")
ALMANAC_OIDC_CLIENT_SECRET = _text("ALMANAC_OIDC_CLIENT_SECRET")
ALMANAC_OIDC_SCOPES = " ".join(
    dict.fromkeys(["openid", *(_listed("ALMANAC_OIDC_SCOPES") or ["profile", "email"])])
)
ALMANAC_OIDC_GROUPS_CLAIM = _text("ALMANAC_OIDC_GROUPS_CLAIM", "groups")
ALMANAC_OIDC_GROUPS = _group_map()

# A session ends when the backend that began it is no longer listed.
AUTHENTICATION_BACKENDS = [
    "axes.backends.AxesStandaloneBackend",
    "journals.access.sign_in_links.SessionsOnly",
]
if ALMANAC_PASSWORDS:
    AUTHENTICATION_BACKENDS.insert(1, "django.contrib.auth.backends.ModelBackend")
if ALMANAC_OIDC_ISSUER:
    AUTHENTICATION_BACKENDS.append("journals.access.oidc.Backend")
    MIDDLEWARE.insert(-1, "journals.access.oidc.recheck")

AUTH_PASSWORD_VALIDATORS = [
    {"NAME": f"django.contrib.auth.password_validation.{rule}Validator"}
    for rule in ("UserAttributeSimilarity", "MinimumLength", "CommonPassword", "NumericPassword")
]

# By address alone, one person would lock out all who share a proxy; by name alone, anyone could lock anyone.
AXES_LOCKOUT_PARAMETERS = [["username", "ip_address"]]
AXES_FAILURE_LIMIT = 5
AXES_COOLOFF_TIME = timedelta(minutes=15)
AXES_LOCKOUT_CALLABLE = "project.sites.locked_out"
AXES_RESET_COOL_OFF_ON_FAILURE_DURING_LOCKOUT = False
AXES_RESET_ON_SUCCESS = True
AXES_DISABLE_ACCESS_LOG = True
AXES_ENABLE_ADMIN = False

TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
            ]
        },
    }
]
