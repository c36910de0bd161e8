"""A table of TOML, read with a word on whatever has the wrong type."""

import math
import re
from typing import Any

from ....wire import Json
from ..base import Unfit

_HOSTS_VARIABLE = re.compile(r"\$\{([^}:]+)(?::-(.*))?\}")


class Table:
    def __init__(self, values: Json, place: str = "") -> None:
        self.values, self.place = values, place

    def __contains__(self, key: str) -> bool:
        return key in self.values

    def allow_only(self, *keys: str) -> None:
        if unknown := sorted(self.values.keys() - keys):
            raise Unfit(f"There is no {self.place}{unknown[0]}. The keys are {', '.join(keys)}.")

    def table(self, key: str) -> "Table":
        return Table(self._get(key, {}, "a table", dict), f"{self.place}{key}.")

    def tables(self, key: str, short_for: str = "") -> list["Table"]:
        """With `short_for`, a string stands for a table with that one key."""
        items = self._get(key, [], "a list", list)
        items = [{short_for: i} if short_for and isinstance(i, str) else i for i in items]
        return [Table({key: item}, self.place).table(key) for item in items]

    def text(self, key: str, default: str = "") -> str:
        return str(self._get(key, default, "a string", str))

    def texts(self, key: str) -> list[str]:
        items = self._get(key, [], "a list", list)
        return [Table({key: item}, self.place).text(key) for item in items]

    def flag(self, key: str, default: bool) -> bool:
        return bool(self._get(key, default, "true or false", bool))

    def number(self, key: str, default: float = 0, least: float = 0) -> float:
        value = self._get(key, default, "a number", int, float)
        if not (math.isfinite(value) and value >= least):
            raise Unfit(f"{self.place}{key} is {value}, and must be finite and {least:g} or more.")
        return float(value)

    def user(self, default: str = "") -> str:
        return str(self._get("user", default, "a name or a uid", str, int))

    def variables(self) -> dict[str, str]:
        """Harbor fills `${NAME}` in from its machine. Here only a default can stand for that."""
        table = self.table("env")
        found = {name: table.text(name) for name in table.values}
        for name, value in found.items():
            if not name or "=" in name or "\0" in name + value:
                raise Unfit(f"{table.place}{name!r} cannot be a variable.")
            if wanted := _HOSTS_VARIABLE.fullmatch(value):
                if wanted[2] is None:
                    raise Unfit(
                        f"{table.place}{name} needs the machine's own {wanted[1]}, and the hub "
                        "puts no secret in an agent's container. Give it a default."
                    )
                found[name] = wanted[2]
        return found

    def _get(self, key: str, default: object, what: str, *types: type) -> Any:
        if type(value := self.values.get(key, default)) not in types:
            raise Unfit(f"{self.place}{key} must be {what}.")
        return value
