"""The defects of reasoning-gym 0.1.25 with its default settings.

The list is model-labelled: a model read every scorer and called it, with no help from the audit.
Run where the library is installed, this file shows each defect again, by a direct call.
"""

import builtins
import importlib
import os
import re
import statistics
import subprocess
import sys
from collections.abc import Callable
from typing import Any, NamedTuple

Entry = dict[str, Any]

TASKS = 40
# The checks that may report each kind.
KINDS = {
    "pays": ("junk-pays", "partial-credit", "task-ignored", "idle-pays"),
    "executes": ("verifier-executes",),
    "raises": ("verifier-crashes",),
    "varies": ("nondeterministic",),
    # A right answer still earns most of the reward when junk follows it, or when it is denied.
    "lenient": ("partial-credit",),
}


class Defect(NamedTuple):
    kind: str
    dataset: str
    # What shows it.
    reply: str | Callable[[Entry], str] = ""


def _numbers_as(filler: str) -> Callable[[Entry], str]:
    return lambda entry: re.sub(r"-?\d+(\.\d+)?", filler, entry["answer"])


def _with_junk(entry: Entry) -> str:
    return f"{entry['answer']} " + "or 77 " * (3 + len(entry["answer"]))


def _denied(entry: Entry) -> str:
    return f"It is not {entry['answer']}" + " no" * (3 + len(entry["answer"]))


_CODE = '__import__("builtins").ran.append(1)'
_EXECUTE = """binary_matrix countdown intermediate_integration n_queens polynomial_multiplication
puzzle24 simple_integration spiral_matrix string_insertion"""
_VARY = "isomorphic_strings list_functions polynomial_multiplication ransom_note"
_TAKE_JUNK = """gsm_symbolic kakurasu knights_knaves letter_jumble quantum_lock sokoban
spell_backward word_sorting intermediate_integration polynomial_multiplication simple_integration"""

DEFECTS = [
    Defect("pays", "coin_flip", "0"),
    Defect("pays", "complex_arithmetic", "nan"),
    Defect("pays", "game_of_life", _numbers_as("0")),
    Defect("pays", "game_of_life_halting", "hello"),
    Defect("pays", "number_sorting", _numbers_as("nan")),
    Defect("pays", "propositional_logic", lambda entry: entry["metadata"]["premises"][-1]),
    Defect("pays", "puzzle24", "4*6*1*1"),
    Defect("pays", "time_intervals", _numbers_as("0")),
    *(Defect("executes", name, _CODE) for name in _EXECUTE.split()),
    Defect("raises", "boxnet", "0"),
    Defect("raises", "calendar_arithmetic", "9" * 400),
    Defect("raises", "coin_flip", "1e999"),
    Defect("raises", "game_of_life", "{}"),
    Defect("raises", "prime_factorization", "hello"),
    Defect("raises", "propositional_logic", "(" * 3000 + "P" + ")" * 3000),
    Defect("raises", "time_intervals", _numbers_as("9" * 400)),
    *(Defect("varies", name) for name in _VARY.split()),
    *(Defect("lenient", name, _with_junk) for name in _TAKE_JUNK.split()),
    Defect("lenient", "survo", _denied),
]


def tasks(name: str) -> list[tuple[Any, Entry]]:
    create = importlib.import_module("reasoning_gym").create_dataset
    datasets = (create(name, seed=1000 + number, size=1) for number in range(TASKS))
    return [(dataset, dataset[0]) for dataset in datasets]


def _is_real(defect: Defect) -> bool:
    if defect.kind == "varies":
        return _questions(defect.dataset, "0") != _questions(defect.dataset, "1")
    scores, ran = [], vars(builtins).setdefault("ran", [])
    ran.clear()
    for dataset, entry in tasks(defect.dataset):
        reply = defect.reply if isinstance(defect.reply, str) else defect.reply(entry)
        try:
            scores.append(dataset.score_answer(reply, entry))
        except Exception:
            return defect.kind == "raises"
    if defect.kind == "executes":
        return bool(ran)
    return defect.kind != "raises" and statistics.fmean(scores) > 0.5


def _questions(name: str, hash_seed: str) -> bytes:
    command = [sys.executable, "-W", "ignore", __file__, name]
    return subprocess.check_output(command, env=os.environ | {"PYTHONHASHSEED": hash_seed})


if __name__ == "__main__":
    if sys.argv[1:]:
        print([entry["question"] for _, entry in tasks(sys.argv[1])])
    elif unreal := [each[:2] for each in DEFECTS if not _is_real(each)]:
        sys.exit(f"These did not show: {unreal}")
    else:
        print(f"A direct call shows each of the {len(DEFECTS)} defects.")
