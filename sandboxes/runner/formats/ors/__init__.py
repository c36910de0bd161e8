"""Open Reward Standard classes, written for `openreward` or `ors-sdk`, without their server."""

from .package import Package
from .session import Session

__all__ = ["Package", "Session"]
