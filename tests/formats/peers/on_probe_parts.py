"""Check parts of a probe where Gymnasium is installed. The argument names a function here."""

import collections
import json
import random
import sys
from pathlib import Path

import gymnasium
import numpy
from minigrid.minigrid_env import MiniGridEnv

sys.path.insert(0, str(Path(__file__).parents[3]))

from sandboxes.runner.formats.frameworks.gymnasium import Gymnasium, events
from sandboxes.runner.shaping import ppo, views
from sandboxes.runner.shaping.arenas import Arena
from sandboxes.runner.shaping.payers import Payer

ACTIONS = [0, 1, 2, 2, 2, 3, 3, 4, 5, 5]


def walk(name, steps, **arguments):
    """Random play, with a jump now and then, since it seldom gets far by itself."""
    core, chance = gymnasium.make(name, **arguments).unwrapped, random.Random(name)
    views.speed_up(core)
    is_over = True
    for number in range(steps):
        if is_over:
            core.reset(seed=number)
        if chance.random() < 0.1:
            MiniGridEnv.place_agent(core, (1, 1), (core.width - 2, core.height - 2))
        witness = events.Events(core)
        seen, _, terminated, truncated, _ = core.step(chance.choice(ACTIONS))
        yield core, seen, witness.after_step(terminated)
        x, y = core.agent_pos  # A jump can get around an outer wall.
        is_over = (
            terminated or truncated or not (0 < x < core.width - 1 and 0 < y < core.height - 1)
        )


def compare_views():
    """All of MiniGrid's that need no other package. It counts what the views held."""
    names = [name for name in gymnasium.registry if name.startswith("MiniGrid-")]
    cases = [(name, {}) for name in names if "WFC" not in name]
    cases += [(f"BabyAI-{name}-v0", {}) for name in ("KeyInBox", "PutNextLocal", "BossLevel")]
    cases += [("MiniGrid-DoorKey-8x8-v0", {"agent_view_size": size}) for size in (3, 5, 11)]
    held = collections.Counter(environments=len(cases))
    for name, arguments in cases:
        for core, seen, _ in walk(name, 300, **arguments):
            own = MiniGridEnv.gen_obs(core)
            image, expected = seen.pop("image"), own.pop("image")
            assert seen == own and image.dtype == expected.dtype, name
            assert numpy.array_equal(image, expected), name
            held["fast"] += isinstance(core.gen_obs, views.View)
            held["carrying"] += bool(core.carrying)
            held["hidden"] += bool((image[:, :, 0] == 0).any())
            held.update(f"door {state}" for state in set(image[image[:, :, 0] == 4][:, 2]))
            image[:] = 9  # Which must not reach a later view.
    return held


def list_events():
    found = set()
    for name in ("DoorKey-5x5", "LavaGapS5", "ObstructedMaze-1Dlh"):
        for core, _, info in walk(f"MiniGrid-{name}-v0", 3000):
            assert info["agent_pos"] == tuple(core.agent_pos)
            assert info["carrying"] == (core.carrying and core.carrying.type)
            words = info["event_text"].split()
            found.add(" ".join(w for w in words if name[0] != "O" or w in ("opened", "box")))
    return sorted(found)


def gradient_errors():
    """Against central differences of the loss, written out here."""
    return [_gradient_error(name) for name in ("CartPole-v1", "Pendulum-v1")]


def _gradient_error(name):
    arena = Arena(Gymnasium(name, {}), name.lower(), 1000, None, False)
    learner, chance = ppo.Learner(arena, Payer(None), 0, is_dense=True), numpy.random.default_rng(0)
    actor, critic, policy = learner.actor, learner.critic, learner.policy
    actor.parameters += chance.normal(0, 0.1, actor.parameters.shape)
    inputs, (gains, targets) = (
        chance.normal(size=(64, learner.senses.size)),
        chance.normal(size=(2, 64)),
    )
    drawn = learner.draw(inputs)
    before = policy.log_chance(actor(inputs), actor.extra, drawn) + chance.normal(0, 0.3, 64)

    def loss():
        outputs, scaled = actor(inputs), (gains - gains.mean()) / gains.std()
        if policy.spreads:
            logs = (-((drawn - outputs) ** 2) / 2 / numpy.exp(2 * actor.extra) - actor.extra).sum(1)
            entropy = float(actor.extra.sum())
        else:
            chances = numpy.exp(outputs) / numpy.exp(outputs).sum(1, keepdims=True)
            logs = numpy.log(chances[range(64), drawn])
            entropy = -(chances * numpy.log(chances)).sum(1).mean()
        ratios = numpy.exp(logs - before)
        gain = numpy.minimum(ratios * scaled, ratios.clip(0.8, 1.2) * scaled).mean()
        return -gain - 0.01 * entropy + 0.5 * ((critic(inputs)[:, 0] - targets) ** 2).mean()

    learner.set_gradients(inputs, drawn, before, gains, targets)
    errors = []
    for network in (actor, critic):
        for at in [0, -1, *chance.integers(len(network.parameters), size=100)]:
            kept, losses = network.parameters[at], []
            for shift in (1e-3, -1e-3):
                network.parameters[at] = kept + shift
                losses.append(loss())
            network.parameters[at] = kept
            errors.append(abs((losses[0] - losses[1]) / 2e-3 - network.gradients[at]))
    return float(max(errors))


print(json.dumps(globals()[json.loads(sys.argv[1])]()))
