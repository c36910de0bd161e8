"""Every setting is an environment variable. docs/operating.md and accounts.md describe them."""

import os
import shlex
import tempfile
import uuid
from collections.abc import Callable
from pathlib import Path

import django_stubs_ext
import environ
from csp.constants import NONE, SELF
from django.core.management.utils import get_random_secret_key

from accounts import networks
from accounts.providers import configuration
from hub import places, production, secretfiles
from hub.backing import broker, database, storage
from nodes import logs

django_stubs_ext.monkeypatch()
secretfiles.load()
env = environ.Env()
MB = 1024 * 1024

BASE_DIR = Path(__file__).resolve().parent.parent
DATA_DIR = places.data_folder()
RUN_DIR = DATA_DIR / "run"
SCRATCH_DIR = DATA_DIR / "scratch"
MEDIA_ROOT = DATA_DIR / "files"
BROKER_DIR = DATA_DIR / "broker"

DATA_DIR.mkdir(mode=0o700, parents=True, exist_ok=True)
for folder in (RUN_DIR, SCRATCH_DIR, BROKER_DIR):
    folder.mkdir(exist_ok=True)


def stored(name: str, make: Callable[[], str]) -> str:
    """A value that is made once for this data folder."""
    path = DATA_DIR / name
    if not path.exists():
        with tempfile.NamedTemporaryFile("w", dir=DATA_DIR) as draft:
            print(make(), file=draft, flush=True)
            os.link(draft.name, path)
    return path.read_text().strip()


# The hub.

HOST = env.str("ROLLYARD_HOST", "127.0.0.1")
PORT = env.int("ROLLYARD_PORT", 8000)
PUBLIC_URL = places.public_url(env.str("ROLLYARD_PUBLIC_URL", ""))
HUB_URL = PUBLIC_URL or places.local_url(HOST, PORT)
PRODUCTION = HUB_URL.startswith("https:")

LARGEST_REQUEST_BYTES = env.int("ROLLYARD_REQUEST_MB", 8) * MB
LARGEST_UPLOAD_BYTES = env.int("ROLLYARD_UPLOAD_MB", 512) * MB
LARGEST_DOWNLOADS_BYTES = env.int("ROLLYARD_DOWNLOADS_MB", 4096) * MB  # With 0, none are fetched.
LARGEST_RELEASE_BYTES = env.int("ROLLYARD_RELEASE_MB", 2048) * MB

STORAGE_QUOTA_MB = env.int("ROLLYARD_QUOTA_STORAGE_MB", 10_240)
UPSTREAM_INDEX = env.str("ROLLYARD_UPSTREAM_INDEX", "").rstrip("/")

JOB_KINDS = {
    "audit": "audits.running.run",
    "build": "environments.builds.building.build",
    "curriculum": "training.curriculum.preparing.prepare",
    "drafting": "workshop.drafting.running.run",
    "evaluation": "evaluations.running.run",
    "growing": "workshop.growing.running.run",
    "rescoring": "episodes.rescoring.running.run",
    "screening": "training.curriculum.identifiers.screening.run",
    "shaping": "workshop.shaping.running.run",
    "training": "training.runs.launch.running.run",
}
# The task that finds nodes for the jobs that need a place.
JOB_PLACER = "training.runs.tasks.schedule"
# It takes a group that names a curriculum, before the group starts.
GROUP_ENROLLER = "training.curriculum.playing.enrol"
# Each says what an owner stores in a part above the registry, which counts against its quota too.
STORAGE_METERS = [
    "training.curriculum.models.curricula.stored_bytes",
    "training.runs.models.progress.stored_bytes",
]
# Of each training run, besides those that are registered as models. 0 keeps them all.
CHECKPOINTS_KEPT = max(0, env.int("ROLLYARD_CHECKPOINTS_KEPT", 3))
CURRICULA_CACHE_BYTES = env.int("ROLLYARD_CURRICULA_MB", 256) * MB
JOBS_AT_ONCE = env.int("ROLLYARD_JOBS_AT_ONCE", 4)
AUDIT_ON_PUBLISH = env.bool("ROLLYARD_AUDIT_ON_PUBLISH", True)
SWEEP_SECONDS = 10

# Services, and this node.

DATABASE_URL = env.str("DATABASE_URL", "")
# The most that one process opens. A gateway keeps six or so for itself.
DATABASE_CONNECTIONS = max(8, env.int("ROLLYARD_DATABASE_CONNECTIONS", 24))
REDIS_URL = env.str("REDIS_URL", "")
S3_BUCKET = env.str("AWS_STORAGE_BUCKET_NAME", "")
SHARED_DATABASE = bool(DATABASE_URL)
DISK_RESERVE_BYTES = env.int("ROLLYARD_DISK_RESERVE_MB", 64) * MB
# What a node keeps of releases, builds and task files. 0 is no limit.
COPIES_BYTES = env.int("ROLLYARD_COPIES_MB", 20_480 if S3_BUCKET else 0) * MB

NODE_IDENTITY = stored("node-identity", lambda: uuid.uuid4().hex)
NODE_NAME = places.node_name(env.str("ROLLYARD_NODE_NAME", ""), NODE_IDENTITY)
NODE_ROLES = env.list("ROLLYARD_ROLES", default=["web", "worker", "scheduler"])
NODE_ADDRESS = env.str("ROLLYARD_NODE_ADDRESS", "")
NODE_PORT = env.int("ROLLYARD_NODE_PORT", 0)
NODE_LAPSE_SECONDS = max(4, env.float("ROLLYARD_NODE_LAPSE_SECONDS", 15))

GATEWAYS = env.int("ROLLYARD_GATEWAYS", 1)
# The supervisor sets these two.
GATEWAY_NUMBER = env.int("ROLLYARD_GATEWAY_NUMBER", 0)
GATEWAY_ADDRESS = env.str("ROLLYARD_GATEWAY_ADDRESS", "")
GATEWAY_NAME = f"{NODE_NAME}/{GATEWAY_NUMBER}"
# Whether an episode may be with another gateway.
HAS_PEERS = SHARED_DATABASE or GATEWAYS > 1

# Monitoring.

# Not in the database, so that a scrape works without it, and neither opens anything of a user's.
METRICS_TOKEN = env.str("ROLLYARD_METRICS_TOKEN", "").strip()
AUTOSCALER_TOKEN = env.str("ROLLYARD_AUTOSCALER_TOKEN", "").strip()
if any(0 < len(token) < 20 for token in (METRICS_TOKEN, AUTOSCALER_TOKEN)):
    raise ValueError("ROLLYARD_METRICS_TOKEN and ROLLYARD_AUTOSCALER_TOKEN need 20 characters.")

TARGET_FILL = env.float("ROLLYARD_TARGET_FILL", 0.7)
if not 0 < TARGET_FILL <= 1:
    raise ValueError("ROLLYARD_TARGET_FILL is a share of a node: above 0, and 1 at most.")
CALM_SECONDS = env.float("ROLLYARD_CALM_SECONDS", 600)
FEWEST_NODES = max(1, env.int("ROLLYARD_FEWEST_NODES", 1))

LOG_LEVEL = env.str("ROLLYARD_LOG_LEVEL", "WARNING").upper()
LOG_FORMAT = env.str("ROLLYARD_LOG_FORMAT", "plain").lower()

# Sandboxes.

SANDBOX = env.str("ROLLYARD_SANDBOX", "bubblewrap")
SANDBOX_UID = env.int("ROLLYARD_SANDBOX_UID", 65534)
CGROUP = env.str("ROLLYARD_CGROUP", "auto")

# With no default: whoever can reach an engine's socket is root on its machine.
DOCKER_HOST = env.str("ROLLYARD_DOCKER_HOST", "")
DOCKER_IMAGE = env.str("ROLLYARD_DOCKER_IMAGE", "python:3.12-slim")
DOCKER_RUNTIME = env.str("ROLLYARD_DOCKER_RUNTIME", "")
DOCKER_NETWORK = env.str("ROLLYARD_DOCKER_NETWORK", "default")  # For builds alone.

BUILD_SECONDS = env.float("ROLLYARD_BUILD_SECONDS", 1800)
BUILD_MEMORY_MB = env.int("ROLLYARD_BUILD_MEMORY_MB", 8192)
LOAD_SECONDS = env.float("ROLLYARD_LOAD_SECONDS", 240)
PROBE_SECONDS = env.float("ROLLYARD_PROBE_SECONDS", 3600)
TEMPLATE_IDLE_SECONDS = env.float("ROLLYARD_TEMPLATE_IDLE_SECONDS", 600)

MOST_LIVE_EPISODES = env.int("ROLLYARD_LIVE_EPISODES", 2000)
# A node's room is shared out among its gateways.
GATEWAY_CAPACITY = len(range(GATEWAY_NUMBER, MOST_LIVE_EPISODES, GATEWAYS))
LIVE_EPISODE_QUOTA = env.int("ROLLYARD_QUOTA_LIVE_EPISODES", None)
EPISODE_IDLE_SECONDS = env.float("ROLLYARD_EPISODE_IDLE_SECONDS", 900)
EPISODE_MEMORY_MB = env.int("ROLLYARD_EPISODE_MEMORY_MB", 2048)
EPISODE_DISK_MB = env.int("ROLLYARD_EPISODE_DISK_MB", 512)
EPISODE_PROCESSES = env.int("ROLLYARD_EPISODE_PROCESSES", 128)
EPISODE_OUTPUT_BYTES = env.int("ROLLYARD_EPISODE_OUTPUT_MB", 16) * MB

# Sandboxes for an agent's commands. The last two are patterns of image names.
SANDBOXES_EACH = env.int("ROLLYARD_SANDBOXES_EACH", 4)
COMMAND_SECONDS = env.float("ROLLYARD_COMMAND_SECONDS", 900)
WORKSTATION_NETWORK = env.str("ROLLYARD_WORKSTATION_NETWORK", "")
WORKSTATION_DISK_MB = env.int("ROLLYARD_WORKSTATION_DISK_MB", 10240)
SANDBOX_IMAGES = env.list("ROLLYARD_SANDBOX_IMAGES", default=[])
PLAIN_IMAGES = env.list(
    "ROLLYARD_PLAIN_IMAGES",
    default=["python", "ubuntu", "debian", "alpine", "busybox", "generalreasoning/python-ds"],
)

# A world has to fit an episode's disk again.
WORLD_BYTES = min(env.int("ROLLYARD_WORLD_MB", 256), EPISODE_DISK_MB) * MB
WORLD_VERSIONS_KEPT = max(1, env.int("ROLLYARD_WORLD_VERSIONS", 20))
WORLD_QUOTA_BYTES = env.int("ROLLYARD_QUOTA_WORLDS_MB", 10_240) * MB

# 0 keeps every trajectory for ever.
RETENTION_DAYS = env.int("ROLLYARD_RETENTION_DAYS", 0)
if not 0 <= RETENTION_DAYS <= 36_500:
    raise ValueError("ROLLYARD_RETENTION_DAYS takes 1 to 36500, or 0 to keep everything.")

# Health.

HEALTH_THRESHOLD = env.float("ROLLYARD_HEALTH_THRESHOLD", 0.05)
if not 0 <= HEALTH_THRESHOLD <= 1:
    raise ValueError("ROLLYARD_HEALTH_THRESHOLD is a share of episodes, from 0 to 1.")
REPLAYS_AN_HOUR = max(0, env.int("ROLLYARD_REPLAYS_AN_HOUR", 20))  # Of each release.

# Models.

# Networks that a model's or a webhook's address may be in, besides the public ones.
MODEL_NETWORKS = env.list(
    "ROLLYARD_MODEL_NETWORKS", default=["private"] if places.is_private(HOST, PUBLIC_URL) else []
)
networks.parse(MODEL_NETWORKS)  # So that a mistake stops the start, and not a call.
# Where a model's tokenizer may be a folder on the hub's own disk.
TOKENIZER_FOLDERS = env.list(
    "ROLLYARD_TOKENIZER_FOLDERS", default=["/"] if places.is_private(HOST, PUBLIC_URL) else []
)

# Devices for training.

# Numbers or UUIDs, or "none". Unset, they are those that nvidia-smi finds.
GPUS = env.str("ROLLYARD_GPUS", "").strip()
CPU_SLOTS = env.int("ROLLYARD_CPU_SLOTS", 1)
DEVICE_QUOTA = env.int("ROLLYARD_QUOTA_DEVICES", None)
if not 0 <= CPU_SLOTS <= 1024:
    raise ValueError("ROLLYARD_CPU_SLOTS takes 0 to 1024.")
# For each of a run's devices. With 0, the CPU slots share the node's cores evenly.
TRAINING_THREADS = max(0, env.int("ROLLYARD_TRAINING_THREADS", 0))
VLLM_PYTHON = env.str("ROLLYARD_VLLM_PYTHON", "")
VLLM_OPTIONS = shlex.split(env.str("ROLLYARD_VLLM_OPTIONS", ""))

# Accounts.

SIGNUP_IS_OPEN = configuration.is_open(os.environ, "ROLLYARD_SIGNUP")
OWNERS_INVITE_NEWCOMERS = env.bool("ROLLYARD_OWNERS_INVITE_NEWCOMERS", False)
ORGANISATIONS_EACH = env.int("ROLLYARD_ORGANISATIONS_EACH", 10)
LOGIN_PROVIDERS = configuration.providers(os.environ)

AUTH_USER_MODEL = "accounts.User"
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": f"django.contrib.auth.password_validation.{name}Validator"}
    for name in ("MinimumLength", "CommonPassword", "UserAttributeSimilarity")
]
LOGIN_URL = "login"
LOGIN_REDIRECT_URL = LOGOUT_REDIRECT_URL = "home"

ACCOUNT_ADAPTER = "accounts.adapter.AccountAdapter"
ACCOUNT_DEFAULT_HTTP_PROTOCOL = "https" if PRODUCTION else "http"
ACCOUNT_EMAIL_VERIFICATION = "none"  # No mail server can be assumed.
ACCOUNT_SIGNUP_FIELDS = ["username*", "password1*", "password2*"]
ACCOUNT_SESSION_REMEMBER = True
ACCOUNT_RATE_LIMITS = {"login": "60/m/ip", "login_failed": "20/5m/ip,5/5m/key"}

SOCIALACCOUNT_ADAPTER = "accounts.providers.adapter.ProviderAdapter"
SOCIALACCOUNT_AUTO_SIGNUP = False  # A name is for good, so its user chooses it.
SOCIALACCOUNT_PROVIDERS = {provider.kind: provider.for_allauth() for provider in LOGIN_PROVIDERS}

# Safety, which follows from the public address and the proxies.

SECRET_KEY = env.str("ROLLYARD_SECRET_KEY", "") or stored("secret-key", get_random_secret_key)
SECRET_KEY_FALLBACKS = os.environ.get("ROLLYARD_OLD_SECRET_KEYS", "").split()
DEBUG = env.bool("ROLLYARD_DEBUG", False)
if PRODUCTION:
    production.require_safe(SECRET_KEY, DEBUG)

ALLOWED_HOSTS = env.list("ROLLYARD_ALLOWED_HOSTS", default=[])
ALLOWED_HOSTS = ALLOWED_HOSTS or places.host_names(HOST, PUBLIC_URL, NODE_ADDRESS)
CSRF_TRUSTED_ORIGINS = [HUB_URL]
SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = PRODUCTION

# Anyone can send X-Forwarded headers, so they count only where the operator vouches for them.
ALLAUTH_TRUSTED_PROXY_COUNT = env.int("ROLLYARD_TRUSTED_PROXIES", 0)
if ALLAUTH_TRUSTED_PROXY_COUNT > 0:
    SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https")
    SECURE_SSL_REDIRECT = PRODUCTION  # Without that header, a redirect would never end.
SECURE_SSL_HOST = HUB_URL.partition("://")[2]
SECURE_REDIRECT_EXEMPT = production.FOR_PROGRAMS
SECURE_HSTS_SECONDS = env.int("ROLLYARD_HSTS_SECONDS", 365 * 24 * 3600) if PRODUCTION else 0
SECURE_HSTS_INCLUDE_SUBDOMAINS = True
# HSTS preloading enrols a whole domain in every browser and takes months to undo. That is for the
# domain's owner to ask for, and not for one of its services.
SILENCED_SYSTEM_CHECKS = ["security.W021"]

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
    *configuration.apps(LOGIN_PROVIDERS),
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

IDLE_TRANSACTION_SECONDS = NODE_LAPSE_SECONDS if GATEWAY_ADDRESS else 0  # A backup's are long.
DATABASES = {
    "default": database.settings(
        DATABASE_URL, DATA_DIR, DATABASE_CONNECTIONS, IDLE_TRANSACTION_SECONDS
    )
}
STORAGES = {
    "default": storage.settings(S3_BUCKET),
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
FILE_UPLOAD_TEMP_DIR = SCRATCH_DIR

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
        "hub.parsers.ShallowJSONParser",
        "rest_framework.parsers.MultiPartParser",
        "hub.parsers.FormOrJSONParser",
    ],
    "DEFAULT_RENDERER_CLASSES": ["rest_framework.renderers.JSONRenderer"],
    "DEFAULT_PAGINATION_CLASS": "hub.paging.NewestFirst",
    "EXCEPTION_HANDLER": "hub.errors.api_error",
    "PAGE_SIZE": 100,
    "URL_FORMAT_OVERRIDE": None,  # `format` is one of the catalogue's filters.
}
SPECTACULAR_SETTINGS = {"OAS_VERSION": "3.1.0", "ENUM_GENERATE_CHOICE_DESCRIPTION": False}

LOGGING = logs.configuration(LOG_FORMAT, LOG_LEVEL, NODE_NAME)

# Celery. State lives in the database, so a message may be lost or doubled without harm.

CELERY_BROKER_URL, CELERY_BROKER_TRANSPORT, CELERY_BROKER_TRANSPORT_OPTIONS = broker.settings(
    REDIS_URL, BROKER_DIR, RUN_DIR / "broker"
)
CELERY_BROKER_CONNECTION_MAX_RETRIES = None
CELERY_BROKER_CONNECTION_RETRY_ON_STARTUP = True
CELERY_TASK_PUBLISH_RETRY_POLICY = {"max_retries": 1}
CELERY_TASK_DEFAULT_QUEUE = "jobs"
CELERY_TASK_IGNORE_RESULT = True
CELERY_WORKER_ENABLE_REMOTE_CONTROL = False
CELERY_WORKER_HIJACK_ROOT_LOGGER = False
CELERY_WORKER_PREFETCH_MULTIPLIER = 0

# Each of these runs on some node, this many seconds apart. Two may overlap.
HUB_SWEEPS = {
    "accounts.tasks.deliver": SWEEP_SECONDS,
    "accounts.tasks.sweep": 600,
    "episodes.health.sweep": SWEEP_SECONDS,
    "episodes.peers.sweep": 60,
    "environments.tasks.sweep_drafts": 3600,
    "episodes.retention.sweep": SWEEP_SECONDS,
    "episodes.tasks.sweep": SWEEP_SECONDS,
    "episodes.worlds.sweep": 300,
    "hub.tasks.sample_demand": SWEEP_SECONDS,
    "jobs.tasks.sweep": SWEEP_SECONDS,
    "nodes.tasks.sweep": SWEEP_SECONDS,
    "recordings.tasks.sweep": SWEEP_SECONDS,
    "training.curriculum.tasks.sweep": SWEEP_SECONDS,
    "training.runs.tasks.sweep": SWEEP_SECONDS,
    "training.runs.tasks.fire_schedules": SWEEP_SECONDS,
    JOB_PLACER: SWEEP_SECONDS,
    "workshop.tasks.sweep": 600,
}
# Each of these runs on every node, SWEEP_SECONDS apart.
NODE_SWEEPS = [
    "environments.tasks.sweep_copies",
    "hub.tasks.note_refusals",
    "sandboxes.tasks.sweep",
    "training.runs.tasks.sweep_workplaces",
]
CELERY_BEAT_SCHEDULE = {
    task: {"task": task, "schedule": seconds, "options": {"queue": "sweeps", "expires": seconds}}
    for task, seconds in HUB_SWEEPS.items()
}
