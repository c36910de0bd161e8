"""The error codes that the manual names, with the statuses that the source gives them."""

import ast
import re
import tomllib
from collections import defaultdict

from tests.hubs import ROOT


def errors():
    manual = "".join(page.read_text() for page in ROOT.glob("docs/*.md"))
    named, facts = set(re.findall(r"`(\w+)`", manual)), defaultdict(set)
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())
    for part in project["tool"]["hatch"]["build"]["targets"]["wheel"]["only-include"]:
        for path in (ROOT / part).rglob("*.py"):
            for status, code in of_source(path.read_text()):
                if code in named:
                    facts[code].add(str(status))
    return dict(facts)


def of_source(source):
    """A `HubError` and its subclasses are made with the status first, and then the code."""
    module, constants = ast.parse(source), {}
    for node in module.body:
        match node:
            case ast.Assign([ast.Name(name)], ast.Constant(value)):
                constants[name] = value
    for node in ast.walk(module):
        match node:
            case ast.Call(args=[ast.Constant(int(status)), code, *_]) if 400 <= status < 600:
                match code:
                    case ast.Constant(str(text)):
                        yield status, text
                    case ast.Name(name) if name in constants:
                        yield status, constants[name]
