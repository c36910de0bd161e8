"""What an operator can set. Each is an environment variable, in the order of docs/settings.md."""

import os
import shlex
import uuid

import environ
from django.core.management.utils import get_random_secret_key

from accounts import networks
from accounts.providers import configuration
from hub import places, production, secretfiles

secretfiles.load()
env = environ.Env()
MB = 1024 * 1024


def _secret(name: str) -> str:
    """Unlike `env`, it takes `$TEXT` for another variable only if there is one of that name."""
    value = os.environ.get(name, "")
    return os.environ.get(value.lstrip("$"), value) if value.startswith("$") else value


def _require(holds: bool, otherwise: str) -> None:
    if not holds:
        raise ValueError(otherwise)


# The hub.

DATA_DIR = places.data_folder()
MEDIA_ROOT = DATA_DIR / "files"
RUN_DIR = DATA_DIR / "run"
SCRATCH_DIR = DATA_DIR / "scratch"
BROKER_DIR = DATA_DIR / "broker"
places.make_folders(DATA_DIR, RUN_DIR, SCRATCH_DIR, BROKER_DIR)

HOST = env.str("ROLLYARD_HOST", "127.0.0.1")
PORT = env.int("ROLLYARD_PORT", 8000)
PUBLIC_URL = places.public_url(env.str("ROLLYARD_PUBLIC_URL", ""))
HUB_URL = PUBLIC_URL or places.local_url(HOST, PORT)
PRODUCTION = HUB_URL.startswith("https:")
TRUSTED_PROXIES = env.int("ROLLYARD_TRUSTED_PROXIES", 0)
HSTS_SECONDS = env.int("ROLLYARD_HSTS_SECONDS", 365 * 24 * 3600)
LARGEST_REQUEST_BYTES = env.int("ROLLYARD_REQUEST_MB", 8) * MB

SECRET_KEY = _secret("ROLLYARD_SECRET_KEY") or places.made_once(
    DATA_DIR / "secret-key", get_random_secret_key
)
SECRET_KEY_FALLBACKS = os.environ.get("ROLLYARD_OLD_SECRET_KEYS", "").split()
if SECRET_KEY.startswith("$") and (DATA_DIR / "secret-key").exists():
    # 0.1.0 ignored such a key, and encrypted with the folder's.
    SECRET_KEY_FALLBACKS.append((DATA_DIR / "secret-key").read_text().strip())
DEBUG = env.bool("ROLLYARD_DEBUG", False)
if PRODUCTION:
    production.require_safe(SECRET_KEY, DEBUG)

# Services.

DATABASE_URL = env.str("DATABASE_URL", "")
REDIS_URL = env.str("REDIS_URL", "")
S3_BUCKET = env.str("AWS_STORAGE_BUCKET_NAME", "")
SHARED_DATABASE = bool(DATABASE_URL)
# A gateway keeps six or so for itself.
DATABASE_CONNECTIONS = max(8, env.int("ROLLYARD_DATABASE_CONNECTIONS", 24))
DISK_RESERVE_BYTES = env.int("ROLLYARD_DISK_RESERVE_MB", 64) * MB
COPIES_BYTES = env.int("ROLLYARD_COPIES_MB", 20_480 if S3_BUCKET else 0) * MB  # 0 is no limit.

# Nodes.

NODE_ROLES = env.list("ROLLYARD_ROLES", default=["web", "worker", "scheduler"])
GATEWAYS = env.int("ROLLYARD_GATEWAYS", 1)
MOST_LIVE_EPISODES = env.int("ROLLYARD_LIVE_EPISODES", 2000)
JOBS_AT_ONCE = env.int("ROLLYARD_JOBS_AT_ONCE", 4)
NODE_IDENTITY = places.made_once(DATA_DIR / "node-identity", lambda: uuid.uuid4().hex)
NODE_NAME = places.node_name(env.str("ROLLYARD_NODE_NAME", ""), NODE_IDENTITY)
NODE_ADDRESS = env.str("ROLLYARD_NODE_ADDRESS", "")
NODE_PORT = env.int("ROLLYARD_NODE_PORT", 0)
ALLOWED_HOSTS = env.list("ROLLYARD_ALLOWED_HOSTS", default=[]) or places.host_names(
    HOST, PUBLIC_URL, NODE_ADDRESS
)
# Whether an episode may be with another gateway.
HAS_PEERS = SHARED_DATABASE or GATEWAYS > 1

# Monitoring.

NODE_LAPSE_SECONDS = max(4, env.float("ROLLYARD_NODE_LAPSE_SECONDS", 15))
# Not in the database, so that a scrape works without it, and neither opens anything of a user's.
METRICS_TOKEN = _secret("ROLLYARD_METRICS_TOKEN").strip()
AUTOSCALER_TOKEN = _secret("ROLLYARD_AUTOSCALER_TOKEN").strip()
TARGET_FILL = env.float("ROLLYARD_TARGET_FILL", 0.7)
CALM_SECONDS = env.float("ROLLYARD_CALM_SECONDS", 600)
FEWEST_NODES = max(1, env.int("ROLLYARD_FEWEST_NODES", 1))
LOG_FORMAT = env.str("ROLLYARD_LOG_FORMAT", "plain").lower()
LOG_LEVEL = env.str("ROLLYARD_LOG_LEVEL", "WARNING").upper()

# Accounts.

SIGNUP_IS_OPEN = configuration.is_open(os.environ, "ROLLYARD_SIGNUP")
OWNERS_INVITE_NEWCOMERS = env.bool("ROLLYARD_OWNERS_INVITE_NEWCOMERS", False)
ORGANISATIONS_EACH = env.int("ROLLYARD_ORGANISATIONS_EACH", 10)
STORAGE_QUOTA_MB = env.int("ROLLYARD_QUOTA_STORAGE_MB", 10_240)
LIVE_EPISODE_QUOTA = env.int("ROLLYARD_QUOTA_LIVE_EPISODES", None)
DEVICE_QUOTA = env.int("ROLLYARD_QUOTA_DEVICES", None)
WORLD_QUOTA_BYTES = env.int("ROLLYARD_QUOTA_WORLDS_MB", 10_240) * MB
LOGIN_PROVIDERS = configuration.providers(os.environ)

# Releases.

LARGEST_UPLOAD_BYTES = env.int("ROLLYARD_UPLOAD_MB", 512) * MB
LARGEST_RELEASE_BYTES = env.int("ROLLYARD_RELEASE_MB", 2048) * MB
LARGEST_DOWNLOADS_BYTES = env.int("ROLLYARD_DOWNLOADS_MB", 4096) * MB  # With 0, none are fetched.
BUILD_SECONDS = env.float("ROLLYARD_BUILD_SECONDS", 1800)
BUILD_MEMORY_MB = env.int("ROLLYARD_BUILD_MEMORY_MB", 8192)
LOAD_SECONDS = env.float("ROLLYARD_LOAD_SECONDS", 240)
TEMPLATE_IDLE_SECONDS = env.float("ROLLYARD_TEMPLATE_IDLE_SECONDS", 600)
UPSTREAM_INDEX = env.str("ROLLYARD_UPSTREAM_INDEX", "").rstrip("/")
AUDIT_ON_PUBLISH = env.bool("ROLLYARD_AUDIT_ON_PUBLISH", True)

# Episodes.

EPISODE_IDLE_SECONDS = env.float("ROLLYARD_EPISODE_IDLE_SECONDS", 900)
EPISODE_MEMORY_MB = env.int("ROLLYARD_EPISODE_MEMORY_MB", 2048)
EPISODE_DISK_MB = env.int("ROLLYARD_EPISODE_DISK_MB", 512)
EPISODE_PROCESSES = env.int("ROLLYARD_EPISODE_PROCESSES", 128)
EPISODE_OUTPUT_BYTES = env.int("ROLLYARD_EPISODE_OUTPUT_MB", 16) * MB
# A world has to fit an episode's disk again.
WORLD_BYTES = min(env.int("ROLLYARD_WORLD_MB", 256), EPISODE_DISK_MB) * MB
WORLD_VERSIONS_KEPT = max(1, env.int("ROLLYARD_WORLD_VERSIONS", 20))
RETENTION_DAYS = env.int("ROLLYARD_RETENTION_DAYS", 0)  # 0 keeps every trajectory.
HEALTH_THRESHOLD = env.float("ROLLYARD_HEALTH_THRESHOLD", 0.05)
REPLAYS_AN_HOUR = max(0, env.int("ROLLYARD_REPLAYS_AN_HOUR", 20))  # Of each release.

# Sandboxes.

SANDBOX = env.str("ROLLYARD_SANDBOX", "bubblewrap")
SANDBOX_UID = env.int("ROLLYARD_SANDBOX_UID", 65534)
CGROUP = env.str("ROLLYARD_CGROUP", "auto")
# With no default: whoever can reach an engine's socket is root on its machine.
DOCKER_HOST = env.str("ROLLYARD_DOCKER_HOST", "")
DOCKER_IMAGE = env.str("ROLLYARD_DOCKER_IMAGE", "python:3.12-slim")
DOCKER_RUNTIME = env.str("ROLLYARD_DOCKER_RUNTIME", "")
DOCKER_NETWORK = env.str("ROLLYARD_DOCKER_NETWORK", "default")  # For builds alone.
WORKSTATION_NETWORK = env.str("ROLLYARD_WORKSTATION_NETWORK", "")
WORKSTATION_DISK_MB = env.int("ROLLYARD_WORKSTATION_DISK_MB", 10240)
SANDBOXES_EACH = env.int("ROLLYARD_SANDBOXES_EACH", 4)
COMMAND_SECONDS = env.float("ROLLYARD_COMMAND_SECONDS", 900)
SANDBOX_IMAGES = env.list("ROLLYARD_SANDBOX_IMAGES", default=[])
PLAIN_IMAGES = env.list(
    "ROLLYARD_PLAIN_IMAGES",
    default=["python", "ubuntu", "debian", "alpine", "busybox", "generalreasoning/python-ds"],
)

# Models.

_is_private = places.is_private(HOST, PUBLIC_URL)
MODEL_NETWORKS = env.list("ROLLYARD_MODEL_NETWORKS", default=["private"] if _is_private else [])
MODEL_FOLDERS = env.list("ROLLYARD_MODEL_FOLDERS", default=["/"] if _is_private else [])

# Training.

GPUS = env.str("ROLLYARD_GPUS", "").strip()
CPU_SLOTS = env.int("ROLLYARD_CPU_SLOTS", 1)
# With 0, the CPU slots share the node's cores evenly.
TRAINING_THREADS = max(0, env.int("ROLLYARD_TRAINING_THREADS", 0))
VLLM_PYTHON = env.str("ROLLYARD_VLLM_PYTHON", "")
VLLM_OPTIONS = shlex.split(env.str("ROLLYARD_VLLM_OPTIONS", ""))
CHECKPOINTS_KEPT = max(0, env.int("ROLLYARD_CHECKPOINTS_KEPT", 3))  # 0 keeps them all.
CURRICULA_CACHE_BYTES = env.int("ROLLYARD_CURRICULA_MB", 256) * MB
PROBE_SECONDS = env.float("ROLLYARD_PROBE_SECONDS", 3600)

# Internal: the supervisor sets the first two for each of its gateways.

GATEWAY_NUMBER = env.int("ROLLYARD_GATEWAY_NUMBER", 0)
GATEWAY_ADDRESS = env.str("ROLLYARD_GATEWAY_ADDRESS", "")
GATEWAY_NAME = f"{NODE_NAME}/{GATEWAY_NUMBER}"
GATEWAY_CAPACITY = len(range(GATEWAY_NUMBER, MOST_LIVE_EPISODES, GATEWAYS))  # Its even share.
IDLE_TRANSACTION_SECONDS = NODE_LAPSE_SECONDS if GATEWAY_ADDRESS else 0  # A backup's are long.

# A mistake stops the start, and not a later call.

networks.parse(MODEL_NETWORKS)
_require(
    not any(0 < len(token) < 20 for token in (METRICS_TOKEN, AUTOSCALER_TOKEN)),
    "ROLLYARD_METRICS_TOKEN and ROLLYARD_AUTOSCALER_TOKEN need 20 characters.",
)
_require(0 < TARGET_FILL <= 1, "ROLLYARD_TARGET_FILL is a share of a node: above 0, and 1 at most.")
_require(
    0 <= RETENTION_DAYS <= 36_500,
    "ROLLYARD_RETENTION_DAYS takes 1 to 36500, or 0 to keep everything.",
)
_require(
    0 <= HEALTH_THRESHOLD <= 1, "ROLLYARD_HEALTH_THRESHOLD is a share of episodes, from 0 to 1."
)
_require(0 <= CPU_SLOTS <= 1024, "ROLLYARD_CPU_SLOTS takes 0 to 1024.")
