"""Read an uploaded zip or tar archive without trusting it."""

from environments.archives.members import BadArchive, Member
from environments.archives.reading import LARGEST_TEXT, Archive, Contents

__all__ = ["LARGEST_TEXT", "Archive", "BadArchive", "Contents", "Member"]
