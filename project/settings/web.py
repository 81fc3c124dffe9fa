"""HTTP: middleware, templates, static files and sign-in."""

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
AUTHENTICATION_BACKENDS = ["axes.backends.AxesStandaloneBackend", "django.contrib.auth.backends.ModelBackend"]
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": f"django.contrib.auth.password_validation.{rule}Validator"}
    for rule in ("UserAttributeSimilarity", "MinimumLength", "CommonPassword", "NumericPassword")
]

# By address alone, one person would lock out all who share a proxy; by name alone, anyone could lock anyone.
AXES_LOCKOUT_PARAMETERS = [["username", "ip_address"]]
AXES_FAILURE_LIMIT = 5
AXES_COOLOFF_TIME = timedelta(minutes=15)
AXES_COOLOFF_MESSAGE = "Too many failed sign-ins. Try again in 15 minutes."
AXES_RESET_COOL_OFF_ON_FAILURE_DURING_LOCKOUT = False
AXES_RESET_ON_SUCCESS = True
AXES_ENABLE_RETRY_AFTER_HEADER = True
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
