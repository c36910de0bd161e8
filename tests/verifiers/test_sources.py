"""Finding the code in a reply, and the tests in a task."""

import pytest

from sandboxes.runner.formats.verifier.code import sources
from sandboxes.runner.formats.verifier.code.suites import Paper

CODE = "def double(n):\n    return 2 * n\n"
STARTER = 'import math\n\ndef double(n):\n    """Twice n."""\n'


@pytest.mark.parametrize(
    ("reply", "starter"),
    [
        (CODE, ""),
        (f"Here:\n```python\n{CODE}```\nDone.", ""),
        (f"Here:\r\n```Python\r\n{CODE}```\r\n".replace("n\n", "n\r\n"), ""),
        (f"Here: ```py\n{CODE.strip()}```", ""),
        (f"```\n{CODE}", ""),
        (f"~~~python\n{CODE}~~~", ""),
        ("1. Try:\n   ```python\n   def double(n):\n       return 2 * n\n   ```", ""),
        (f"```python\n{CODE}```\nUse it:\n```python\ndouble(x)\n```\n```text\n4\n```", ""),
        (f"```bash\npip list\n```\nThen\n```python\n{CODE}```", ""),
        (f"```python\ndef double(n): return n\n```\nNo, rather:\n```python\n{CODE}```", ""),
        (f"<think>```python\ndef double(n): return n\n```</think>{CODE}", ""),
        (f"<answer>\n{CODE}</answer>", ""),
        (f'{CODE}NOTE = """\n```python\ndouble(1)\n```\n"""', ""),
        ("    return math.prod([2, n])", STARTER),
        ("return 2 * n", STARTER),
        ("```python\n    m = 2\n    return m * n\n```", STARTER),
        ("def double(n):\n    return math.prod([2, n])", STARTER),
        (f"from __future__ import annotations\n{CODE}", STARTER),
        (CODE, "def double(n):"),
        ("return 2 * n", "def double(n):\n    "),
    ],
)
def test_the_code_in_a_reply_is_found(reply, starter):
    defined = {}
    for program in sources.programs(sources.code_in(reply, ["double"]), starter, ["double"]):
        exec(program, defined)
    assert defined["double"](4) == 8


@pytest.mark.parametrize(
    ("tests", "count"),
    [
        ("assert f(1)\nx = f(2)\nassert x\nprint('done')", 2),
        ("def check(candidate):\n  assert True\n  assert candidate(1)\n  assert candidate(2)", 2),
        ("def check(c):\n  assert c(1)\n  assert c(2)\n\ncheck(f)", 2),
        ("def check(c):\n  assert c(1)\n  assert c(2)\n\ncheck(c=f)", 2),
        ("def check(c):\n  for n in range(9):\n    assert c(n)", 1),
        ("def check(c):\n  assert c(1)\n  if c(2):\n    return\n  assert c(3)", 1),
        ("def check(x):\n  assert x\ncheck(f(1))\ncheck(f(2))\ncheck(f(3))", 3),
        ("def test_a():\n  assert f(1)\ndef test_b():\n  assert f(2)\ntest_a()", 2),
        ("def test_a():\n  assert f(1)\n@unittest.skip('')\ndef test_b():\n  assert f(2)", 1),
        ("if __name__ == '__main__':\n  assert f(1)\n  assert f(2)", 2),
        (["assert f(1)", "x = f(2)\nassert x\nassert x > 1"], 2),
        ('["assert f(1)", "assert f(2)"]', 2),
        ("['assert f(1)', \"assert f('a')\"]", 2),
        ("['assert f(1)'\n 'assert f(2)']", 2),
        ('{"inputs": ["1", "2"], "outputs": ["2", "4"]}', 2),
    ],
)
def test_tests_are_counted(tests, count):
    assert len(Paper.read(tests, None, "f", "").tests) == count
