"""Saving and restoring what a scheduler has learnt."""

import numpy as np

from training.curriculum.scheduling.shapes import State


class Memory:
    """Whatever changes with the history lives in the attributes that `kept` names.

    Each is an array, a number, or another `Memory`.
    """

    kept: tuple[str, ...] = ()

    def state(self, prefix: str = "") -> State:
        state: State = {}
        for name in self.kept:
            value = getattr(self, name)
            if isinstance(value, Memory):
                state |= value.state(f"{prefix}{name}.")
            else:
                state[prefix + name] = np.array(value)
        return state

    def restore(self, state: State, prefix: str = "") -> None:
        for name in self.kept:
            value = getattr(self, name)
            if isinstance(value, Memory):
                value.restore(state, f"{prefix}{name}.")
            else:
                saved = np.array(state[prefix + name])
                setattr(self, name, saved if saved.ndim else saved.item())
