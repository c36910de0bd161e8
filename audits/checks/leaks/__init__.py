"""`answer-visible`: whether a player is shown the answer, before it has to give it."""

from audits.checks.leaks.listings import in_the_listing
from audits.checks.leaks.looking import in_files, in_replies, in_the_opening

__all__ = ["in_files", "in_replies", "in_the_listing", "in_the_opening"]
