"""An episode's files, as far as its own tools reach them."""

from audits.checks.files.exploring import TELLING_NAME, File, Files, content, explore, paths_in
from audits.checks.files.workspaces import Workspace

__all__ = ["TELLING_NAME", "File", "Files", "Workspace", "content", "explore", "paths_in"]
