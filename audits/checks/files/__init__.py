"""An episode's files, as far as its own tools reach them."""

from audits.checks.files.exploring import (
    TELLING_NAME,
    File,
    Files,
    content,
    explore,
    has_own_image,
    paths_in,
)
from audits.checks.files.workspaces import Workspace

__all__ = [
    "TELLING_NAME",
    "File",
    "Files",
    "Workspace",
    "content",
    "explore",
    "has_own_image",
    "paths_in",
]
