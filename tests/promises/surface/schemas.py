"""JSON Schemas as facts. What is sent may grow more lenient, and what comes back keeps its type."""

from collections import defaultdict

from tests.promises.surface.facts import REQUIRED, literal

LIMITS = {
    "min": ("minimum", "exclusiveMinimum", "minLength", "minItems"),
    "max": ("maximum", "exclusiveMaximum", "maxLength", "maxItems", "maxProperties"),
}


class Schemas:
    """A named shape is spelt out once for each direction, or with `inline` wherever it is used."""

    def __init__(self, named, *, inline=False):
        self.facts = defaultdict(set)
        self._named, self._inline, self._seen = named, inline, set()

    def add(self, name, schema, direction, within=()):
        kinds = set()
        for option in self._options(schema, within):
            kinds |= self._kinds(name, option, direction)
            self._add_members(name, option, direction, (*within, option.get("title")))
            if direction == "request":
                self.facts[name] |= _demands(option)
            values = option.get("enum", [option["const"]] if "const" in option else [])
            self.facts[name] |= set(map(literal, values))
        self.facts[name] |= kinds if direction == "request" else {"|".join(sorted(kinds))}
        if direction == "request" and "default" in schema:
            self.facts[name].add(f"default={literal(schema['default'])}")

    def _options(self, schema, within):
        if choices := schema.get("anyOf") or schema.get("oneOf") or schema.get("allOf"):
            return [option for each in choices for option in self._options(each, within)]
        shape = schema.get("$ref", "").rpartition("/")[2]
        if self._inline and shape and shape not in within:
            return [self._named[shape]]
        return [schema]

    def _kinds(self, name, option, direction):
        if shape := option.get("$ref", "").rpartition("/")[2]:
            if not self._inline and (direction, shape) not in self._seen:
                self._seen.add((direction, shape))
                self.add(f"{direction} {shape}", self._named[shape], direction)
            return {shape}
        if "enum" in option or "const" in option:
            return set() if direction == "request" else {"choice"}
        kind = option.get("type", "any")
        kinds = {kind} if isinstance(kind, str) else set(kind)
        if (item := option.get("items")) and self._is_plain(item):
            return kinds - {"array"} | {f"[{each}]" for each in self._kinds(name, item, direction)}
        return kinds

    def _add_members(self, name, option, direction, within):
        for key, member in option.get("properties", {}).items():
            self.add(path := f"{name}.{key}".lstrip("."), member, direction, within)
            if key in option.get("required", ()):
                self.facts[path].add(REQUIRED if direction == "request" else "always")
        for position, item in enumerate(option.get("prefixItems", ())):
            self.add(f"{name}[{position}]", item, direction, within)
        if (item := option.get("items")) and not self._is_plain(item):
            self.add(f"{name}[]", item, direction, within)
        if isinstance(value := option.get("additionalProperties"), dict) and value:
            self.add(f"{name}.*", value, direction, within)

    def _is_plain(self, item):
        """Whether its name says all, so that a list of it needs no line for its items."""
        return not self._inline and item.keys() <= {"$ref", "type", "format", "description"}


def _demands(option):
    found = {f"{end}={option[key]}" for end in LIMITS for key in LIMITS[end] if key in option}
    return found | ({f"pattern={literal(option['pattern'])}"} if "pattern" in option else set())
