"""Settings for tests that use Django in their own process. Whole hubs run as subprocesses."""

import atexit
import os
import shutil
import socket
import tempfile

for name in [name for name in os.environ if name.startswith(("ROLLYARD_", "AWS_"))]:
    del os.environ[name]
# A developer's own services are not the tests' to use.
for name in ("DATABASE_URL", "REDIS_URL", "DOCKER_HOST"):
    os.environ.pop(name, None)
os.environ["AWS_EC2_METADATA_DISABLED"] = "true"
os.environ["ROLLYARD_DATA"] = tempfile.mkdtemp(prefix="rollyard-tests-")
atexit.register(shutil.rmtree, os.environ["ROLLYARD_DATA"], ignore_errors=True)

# Both login providers are tests/accounts/provider.py. Until it runs, its port refuses connections.
PROVIDER_SOCKET = socket.socket()
PROVIDER_SOCKET.bind(("127.0.0.1", 0))
atexit.register(PROVIDER_SOCKET.close)
port = PROVIDER_SOCKET.getsockname()[1]
for name in ("OIDC", "GITHUB"):
    os.environ[f"ROLLYARD_{name}_URL"] = f"http://127.0.0.1:{port}/{name.lower()}"
    os.environ[f"ROLLYARD_{name}_CLIENT_ID"] = "hub"
    os.environ[f"ROLLYARD_{name}_CLIENT_SECRET"] = "hub-secret"

# With TEST_POSTGRES=1 every test has PostgreSQL. conftest.py starts it, and gives the real port.
ON_POSTGRES = os.environ.get("TEST_POSTGRES") == "1"
if ON_POSTGRES:
    os.environ["DATABASE_URL"] = f"postgresql://hub@127.0.0.1:{port}/hub"

from hub.settings import *  # noqa: E402, F403
from hub.settings import DATA_DIR, DATABASES, MIDDLEWARE  # noqa: E402

os.environ.pop("DATABASE_URL", None)  # Each hub gets a database of its own.
if not ON_POSTGRES:
    # A file, as in production: the journal and heartbeats write from threads of their own.
    DATABASES["default"]["TEST"] = {"NAME": DATA_DIR / "test.sqlite"}
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
# It would list every static file for each test client, and start an event loop for each request.
MIDDLEWARE.remove("servestatic.middleware.ServeStaticMiddleware")
