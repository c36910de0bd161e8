from typing import Any

import msgspec
from django.db import models


class JSONTextField(models.Field):  # type: ignore[type-arg]
    """JSON kept as the text it is.

    PostgreSQL's own JSON type reorders keys and refuses NUL, and an agent must see exactly what
    the environment said, on replay too.
    """

    def get_internal_type(self) -> str:
        return "TextField"

    def get_prep_value(self, value: Any) -> str | None:
        return None if value is None else msgspec.json.encode(value).decode()

    def from_db_value(self, value: str | None, *args: Any) -> Any:
        return None if value is None else msgspec.json.decode(value)
