"""Shaping functions whose outcomes are known."""

from workshop.shaping.shapes import SIGNATURE


def function(*lines: str) -> str:
    return "\n    ".join([f"def {SIGNATURE}:", *lines]) + "\n"


def milestones(key: float, door: float) -> str:
    return function(
        "event = info['event_text']",
        "is_new, memory[event] = event not in memory, True",
        f"bonuses = {{'picked up yellow key': {key}, 'opened yellow door': {door}}}",
        "return bonuses.get(event, 0.0) if is_new else 0.0",
    )


GOOD = milestones(0.2, 0.3)
EACH_STEP = function("return 0.02")
ON_DOOR_KEY = {
    "None": None,
    "+0.2 for the first key, +0.3 for first opening the door": GOOD,
    "+0.02 each step": EACH_STEP,
    "+0.2 for every pick-up": function("return 0.2 * info['event_text'].startswith('picked up')"),
    "The good bonuses over 100": milestones(0.002, 0.003),
    "+0.0005 each step": function("return 0.0005"),
}
ON_DENSE = [
    ("Pendulum-v1", "None", None),
    ("Pendulum-v1", "For height", function("return float(obs[0])")),
    ("Pendulum-v1", "For spinning", function("return 3 * abs(float(obs[2]))")),
    ("CartPole-v1", "None", None),
    ("CartPole-v1", "For an upright pole", function("return -abs(float(obs[2]))")),
    ("CartPole-v1", "For falling", function("return -2.0")),
]
