"""The interpreter, the data folder and this process's limits."""

import os
import platform
import resource
import shutil
import stat
from pathlib import Path

from django.conf import settings

from hub.doctor.findings import Finding
from rollyard import __version__
from sandboxes.runner.orders import APP, TMP
from sandboxes.specs import BASE_PYTHON

GB = 1024**3
LEAST_BYTES, AMPLE_BYTES = GB // 4, 5 * GB
FILES_FOR_AN_EPISODE = 8


def python() -> Finding:
    if covered := next(filter(Path(BASE_PYTHON).is_relative_to, (TMP, APP)), None):
        detail = f"Python is installed under {covered}, where no bubblewrap sandbox can read it."
        return Finding("warning", detail, "Install Python elsewhere, and Rollyard on that one.")
    runs = f"Rollyard {__version__} on Python {platform.python_version()}"
    system = f"{platform.system()} {platform.release()} ({platform.machine()})"
    return Finding("ok", f"{runs}, {system}. Environments are built for this Python.")


def data_folder(folder: Path) -> Finding:
    nearest = _nearest_existing(folder)
    if not nearest.is_dir() or not os.access(nearest, os.R_OK | os.W_OK | os.X_OK):
        remedy = "Run as the user who owns it, or name another with --data."
        return Finding("blocking", f"{nearest} is not a folder that this user may write.", remedy)
    if nearest != folder:
        return Finding("ok", f"{folder} will be made at the first start.")
    if folder.stat().st_mode & (stat.S_IROTH | stat.S_IXOTH):
        detail = f"Any user of this machine may enter {folder}, which holds tasks' answers."
        return Finding("warning", detail, f"chmod 700 {folder}")
    return Finding("ok", f"{folder} is writable and private.")


def disk(folder: Path) -> Finding:
    free = shutil.disk_usage(_nearest_existing(folder)).free
    detail = f"{free / GB:,.1f} GB are free."
    if free >= AMPLE_BYTES:
        return Finding("ok", detail)
    remedy = "Make room, or move the data folder. One environment's build can take gigabytes."
    return Finding("warning" if free >= LEAST_BYTES else "blocking", detail, remedy)


def open_files() -> Finding:
    """The hub raises its own limit as far as the hard one."""
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = FILES_FOR_AN_EPISODE * settings.MOST_LIVE_EPISODES
    if most == resource.RLIM_INFINITY or most >= wanted:
        return Finding("ok", f"The limit is enough for {settings.MOST_LIVE_EPISODES:,} episodes.")
    return Finding(
        "warning",
        f"A process may open {most:,}, and {settings.MOST_LIVE_EPISODES:,} episodes may need more.",
        f"Raise the hard limit to {wanted} (LimitNOFILE for systemd, ulimits for Compose), "
        "or lower ROLLYARD_LIVE_EPISODES.",
    )


def _nearest_existing(folder: Path) -> Path:
    return next(path for path in (folder, *folder.parents) if os.path.lexists(path))
