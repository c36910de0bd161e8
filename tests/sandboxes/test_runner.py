import ast
import sys

from sandboxes.backends.base import RUNNER_SOURCE


def test_the_runner_imports_only_the_standard_library():
    imported = set()
    for path in RUNNER_SOURCE.rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import):
                imported |= {alias.name for alias in node.names}
            elif isinstance(node, ast.ImportFrom) and not node.level:
                imported.add(node.module)
    assert "socket" in imported
    assert {name.partition(".")[0] for name in imported} <= sys.stdlib_module_names
