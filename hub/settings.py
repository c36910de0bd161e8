"""Django's settings, and its libraries'. What an operator can set is in `variables`."""

from pathlib import Path

import django_stubs_ext
from csp.constants import NONE, SELF

from accounts.providers import configuration
from hub import production, variables, wiring
from hub.backing import broker, database, storage
from hub.variables import *  # noqa: F403
from hub.wiring import *  # noqa: F403
from nodes import logs

django_stubs_ext.monkeypatch()

BASE_DIR = Path(__file__).resolve().parent.parent

# Django.

ROOT_URLCONF = "hub.urls"
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
TIME_ZONE = "UTC"
USE_I18N = False

INSTALLED_APPS = [
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.humanize",
    "django.contrib.messages",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "allauth",
    "allauth.account",
    *configuration.apps(variables.LOGIN_PROVIDERS),
    "django_htmx",
    "rest_framework",
    "drf_spectacular_sidecar",
    "accounts",
    "nodes",
    "jobs",
    "inference",
    "sandboxes",
    "environments",
    "episodes",
    "recordings",
    "evaluations",
    "audits",
    "training.curriculum",
    "training.runs",
    "workshop",
    "hub",
]

MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "servestatic.middleware.ServeStaticMiddleware",
    "csp.middleware.CSPMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "allauth.account.middleware.AccountMiddleware",
    "django_htmx.middleware.HtmxMiddleware",
    "hub.errors.HubErrorMiddleware",
]

DATABASES = {
    "default": database.settings(
        variables.DATABASE_URL,
        variables.DATA_DIR,
        variables.DATABASE_CONNECTIONS,
        variables.IDLE_TRANSACTION_SECONDS,
    )
}
STORAGES = {
    "default": storage.settings(variables.S3_BUCKET),
    "staticfiles": {"BACKEND": "django.contrib.staticfiles.storage.StaticFilesStorage"},
}

# allauth counts failed logins here, where every process sees them and a restart keeps them.
CACHES = {
    "default": {
        "BACKEND": "django.core.cache.backends.db.DatabaseCache",
        "LOCATION": "hub_cache",
        "OPTIONS": {"MAX_ENTRIES": 10_000},
    }
}

TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [BASE_DIR / "templates"],
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
                "hub.context.hub",
            ]
        },
    }
]

STATIC_URL = "/static/"
SERVESTATIC_USE_FINDERS = True  # So that there is no collectstatic step.
SERVESTATIC_USE_MANIFEST = False
FILE_UPLOAD_TEMP_DIR = variables.SCRATCH_DIR

CONTENT_SECURITY_POLICY = {
    "DIRECTIVES": {
        "default-src": [SELF],
        "img-src": [SELF, "data:"],
        "base-uri": [NONE],
        "form-action": [SELF],
        "frame-ancestors": [NONE],
    }
}

REST_FRAMEWORK = {
    "DEFAULT_AUTHENTICATION_CLASSES": [
        "accounts.authentication.TokenAuthentication",
        "rest_framework.authentication.SessionAuthentication",
    ],
    "DEFAULT_PERMISSION_CLASSES": ["rest_framework.permissions.IsAuthenticated"],
    "DEFAULT_PARSER_CLASSES": [
        "accounts.parsers.ShallowJSONParser",
        "rest_framework.parsers.MultiPartParser",
        "accounts.parsers.FormOrJSONParser",
        "accounts.parsers.UnlabelledParser",
    ],
    "DEFAULT_RENDERER_CLASSES": ["rest_framework.renderers.JSONRenderer"],
    "DEFAULT_PAGINATION_CLASS": "accounts.paging.Cursor",
    "EXCEPTION_HANDLER": "hub.errors.api_error",
    "URL_FORMAT_OVERRIDE": None,  # `format` is one of the catalogue's filters.
}
SPECTACULAR_SETTINGS = {"OAS_VERSION": "3.1.0", "ENUM_GENERATE_CHOICE_DESCRIPTION": False}

LOGGING = logs.configuration(variables.LOG_FORMAT, variables.LOG_LEVEL, variables.NODE_NAME)

# Logins.

AUTH_USER_MODEL = "accounts.User"
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": f"django.contrib.auth.password_validation.{name}Validator"}
    for name in ("MinimumLength", "CommonPassword", "UserAttributeSimilarity")
]
LOGIN_URL = "login"
LOGIN_REDIRECT_URL = LOGOUT_REDIRECT_URL = "home"

ACCOUNT_ADAPTER = "accounts.adapter.AccountAdapter"
ACCOUNT_DEFAULT_HTTP_PROTOCOL = "https" if variables.PRODUCTION else "http"
ACCOUNT_EMAIL_VERIFICATION = "none"  # No mail server can be assumed.
ACCOUNT_SIGNUP_FIELDS = ["username*", "password1*", "password2*"]
ACCOUNT_SESSION_REMEMBER = True
ACCOUNT_RATE_LIMITS = {"login": "60/m/ip", "login_failed": "20/5m/ip,5/5m/key"}

SOCIALACCOUNT_ADAPTER = "accounts.providers.adapter.ProviderAdapter"
SOCIALACCOUNT_AUTO_SIGNUP = False  # A name is for good, so its user chooses it.
SOCIALACCOUNT_PROVIDERS = {
    provider.kind: provider.for_allauth() for provider in variables.LOGIN_PROVIDERS
}

# Safety, which follows from the public address and the proxies.

CSRF_TRUSTED_ORIGINS = [variables.HUB_URL]
SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = variables.PRODUCTION

# Anyone can send X-Forwarded headers, so they count only where the operator vouches for them.
ALLAUTH_TRUSTED_PROXY_COUNT = variables.TRUSTED_PROXIES
if ALLAUTH_TRUSTED_PROXY_COUNT > 0:
    SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https")
    SECURE_SSL_REDIRECT = variables.PRODUCTION  # Without that header, a redirect would never end.
SECURE_SSL_HOST = variables.HUB_URL.partition("://")[2]
SECURE_REDIRECT_EXEMPT = production.FOR_PROGRAMS
SECURE_HSTS_SECONDS = variables.HSTS_SECONDS if variables.PRODUCTION else 0
SECURE_HSTS_INCLUDE_SUBDOMAINS = True
# HSTS preloading enrols a whole domain in every browser and takes months to undo. That is for the
# domain's owner to ask for, and not for one of its services.
SILENCED_SYSTEM_CHECKS = ["security.W021"]

# Celery. State lives in the database, so a message may be lost or doubled without harm.

CELERY_BROKER_URL, CELERY_BROKER_TRANSPORT, CELERY_BROKER_TRANSPORT_OPTIONS = broker.settings(
    variables.REDIS_URL, variables.BROKER_DIR, variables.RUN_DIR / "broker"
)
CELERY_BROKER_CONNECTION_MAX_RETRIES = None
CELERY_BROKER_CONNECTION_RETRY_ON_STARTUP = True
CELERY_TASK_PUBLISH_RETRY_POLICY = {"max_retries": 1}
CELERY_TASK_DEFAULT_QUEUE = "jobs"
CELERY_TASK_IGNORE_RESULT = True
CELERY_WORKER_ENABLE_REMOTE_CONTROL = False
CELERY_WORKER_HIJACK_ROOT_LOGGER = False
CELERY_WORKER_PREFETCH_MULTIPLIER = 0

CELERY_BEAT_SCHEDULE = {
    task: {"task": task, "schedule": seconds, "options": {"queue": "sweeps", "expires": seconds}}
    for task, seconds in wiring.HUB_SWEEPS.items()
}
