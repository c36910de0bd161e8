"""The one shape of an error, raised by the hub and by its client alike."""

__all__ = ["HubError", "NoCredentials"]

UNREACHABLE = "unreachable"


class HubError(Exception):
    """A request that the hub refused: its HTTP status, a stable code, the cause, and what to do."""

    def __init__(self, status: int, code: str, detail: str, hint: str = "") -> None:
        super().__init__(status, code, detail, hint)
        self.status = status
        self.code = code
        self.detail = detail
        self.hint = hint

    def __str__(self) -> str:
        return f"{self.detail} {self.hint}".strip()

    def as_json(self) -> dict[str, str]:
        return {"code": self.code, "detail": self.detail, "hint": self.hint}


class NoCredentials(Exception):
    """No hub or no token was given, and none is in the environment or saved."""
