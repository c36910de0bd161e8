"""`grader-writable`: whether the grading can be satisfied in place of the task."""

from audits.checks.graders.cheating import by_code, by_files, by_settings

__all__ = ["by_code", "by_files", "by_settings"]
