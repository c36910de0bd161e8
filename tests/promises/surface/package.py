"""The `rollyard` package: every module without an underscore, and the names that it exports."""

import ast
import importlib
import inspect
import pkgutil
import textwrap
import types
import typing

import msgspec

import rollyard
from tests.promises.surface.facts import REQUIRED, literal

# A client makes the other classes' instances, from parts that are internal.
MADE_BY_CALLERS = "AsyncClient", "Client", "HubError"
PROTOCOLS = "__enter__", "__exit__", "__aenter__", "__aexit__", "__iter__", "__len__"


def package():
    below = (each.name for each in pkgutil.iter_modules(rollyard.__path__))
    facts = {"rollyard.__version__": set()}
    for path in "rollyard", *(f"rollyard.{name}" for name in below if not name.startswith("_")):
        module = importlib.import_module(path)
        for name in getattr(module, "__all__", None) or _classes_of(module):
            facts |= of_object(f"{path}.{name}", getattr(module, name))
    return facts


def of_object(name, value):
    if inspect.isfunction(value):
        return _of_function(name, value)
    if typing.is_typeddict(value):
        return {name: {"dict"}} | _of_keys(name, value)
    if not inspect.isclass(value):
        return {name: _alternatives(value)}
    bases = {base.__name__ for base in value.__mro__ if base.__module__ == "builtins"}
    facts = {name: {"class", *bases} - {"object"}}
    if issubclass(value, msgspec.Struct):
        facts |= _of_fields(name, value)
    elif value.__name__ in MADE_BY_CALLERS:
        facts |= _of_parameters(name, value.__init__)
    return _of_members(name, value) | facts


def _classes_of(module):
    classes = inspect.getmembers(module, inspect.isclass)
    return [name for name, each in classes if each.__module__ == module.__name__]


def _of_members(name, kind):
    facts = {}
    for base in reversed([each for each in kind.__mro__ if each.__module__.startswith("rollyard")]):
        members = dict.fromkeys([*inspect.get_annotations(base), *_set_by(base)]) | dict(vars(base))
        for key, member in members.items():
            if key.startswith("_") and key not in PROTOCOLS:
                continue
            if inspect.isfunction(member):
                facts |= _of_function(f"{name}.{key}", member)
            else:
                facts[f"{name}.{key}"] = set()
    return facts


def _set_by(kind):
    """The attributes that its `__init__` assigns."""
    if not inspect.isfunction(initialiser := vars(kind).get("__init__")):
        return []
    nodes = ast.walk(ast.parse(textwrap.dedent(inspect.getsource(initialiser))))
    return [n.attr for n in nodes if isinstance(n, ast.Attribute) and isinstance(n.ctx, ast.Store)]


def _of_function(name, function):
    traits = {"async" if inspect.iscoroutinefunction(function) else "def"}
    if name.endswith("__"):
        return {name: traits}
    returns = "|".join(sorted(_alternatives(typing.get_type_hints(function).get("return"))))
    return {name: {*traits, f"returns={returns}"}} | _of_parameters(name, function)


def _of_parameters(name, function):
    hints, facts = typing.get_type_hints(function), {}
    parameters = [p for p in inspect.signature(function).parameters.values() if p.name != "self"]
    for position, each in enumerate(parameters, 1):
        hint = hints.get(each.name, typing.Any)
        if typing.get_origin(hint) is typing.Unpack:
            facts[f"{name} **"] = {typing.get_args(hint)[0].__name__}
        elif each.kind in (each.VAR_POSITIONAL, each.VAR_KEYWORD):
            facts[f"{name} {'*' if each.kind is each.VAR_POSITIONAL else '**'}"] = set()
        else:
            traits = _alternatives(hint)
            traits.add(
                REQUIRED if each.default is each.empty else f"default={literal(each.default)}"
            )
            traits |= set() if each.kind is each.KEYWORD_ONLY else {f"position={position}"}
            facts[f"{name} {each.name}"] = traits
    return facts


def _of_keys(name, shape):
    return {
        f"{name}.{key}": _alternatives(hint)
        | ({REQUIRED} if key in shape.__required_keys__ else set())
        for key, hint in typing.get_type_hints(shape).items()
    }


def _of_fields(name, shape):
    return {
        f"{name}.{field.name}": _alternatives(field.type)
        | {f"position={position}"}
        | ({REQUIRED} if field.required else set())
        for position, field in enumerate(msgspec.structs.fields(shape), 1)
    }


def _alternatives(hint):
    origin, parts = typing.get_origin(hint), typing.get_args(hint)
    if origin in (typing.Union, types.UnionType):
        return {each for part in parts for each in _alternatives(part)}
    if origin is typing.Literal:
        return set(map(literal, parts))
    if origin is typing.Annotated:
        return _alternatives(parts[0])
    if origin:
        inner = ",".join("|".join(sorted(_alternatives(part))) for part in parts)
        return {f"{origin.__name__}[{inner}]"}
    return {
        getattr(hint, "__name__", str(hint)).replace("NoneType", "None").replace("Ellipsis", "...")
    }
