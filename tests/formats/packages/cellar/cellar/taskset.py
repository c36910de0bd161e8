"""Count the bottles in a cellar, and stand by the count. Written for verifiers v1."""

import itertools
from fractions import Fraction

import verifiers.v1 as vf

from cellar.racks import Racks, Visits

TWISTS = ["plain", "judged", "nan", "scripted", "slow", "guest"]
SCRIPT = """# /// script
# dependencies = []
# ///
print(0.25)
"""


class CellarData(vf.TaskData):
    bottles: int
    twist: str


class CellarTask(vf.Task[CellarData, Visits]):
    @classmethod
    def toolsets(cls, config):
        return [Racks(vf.ToolsetConfig())]

    @vf.reward
    async def total(self, trace, runtime):
        said = trace.last_reply
        match self.data.twist:
            case "judged":
                verdict = await vf.Judge(vf.JudgeConfig(model="taster")).complete(said)
                return verdict.text == "yes"
            case "nan":
                return float("nan")
            case "scripted":
                return float((await runtime.run_uv_script(SCRIPT)).stdout)
            case "slow":
                await runtime.run(["sleep", "5"], {})
        return said.startswith("Total: ") and Fraction(said[7:]) == self.data.bottles

    @vf.reward(weight=-0.125)
    async def effort(self, trace):
        return len(trace.state.racks)

    @vf.metric
    async def turns(self, trace):
        return trace.num_turns


class CellarConfig(vf.EnvConfig):
    keeper: vf.AgentConfig = vf.AgentConfig()
    guest: vf.AgentConfig = vf.AgentConfig()
    guest_is_trained: bool = False


class CellarEnv(vf.Env[CellarConfig]):
    async def setup(self, agents):
        agents.guest.trainable = self.config.guest_is_trained

    async def run(self, task, agents):
        async with agents.keeper.interaction(task) as keeper:
            if not (await keeper.turn()).terminated:
                await keeper.turn(await self.doubt(task, agents))

    async def doubt(self, task, agents):
        if task.data.twist != "guest":
            return "Are you sure?"
        return (await agents.guest.run(vf.Task(vf.TaskData(prompt="Doubt it.")))).last_reply


class CellarTaskset(vf.Taskset[CellarTask]):
    INFINITE = True

    def load(self):
        for bottles, twist in zip(itertools.count(4711), itertools.cycle(TWISTS)):
            data = CellarData(
                prompt="How many bottles are there?",
                system_prompt="End with `Total: N`.",
                timeout={"scoring": 0.1} if twist == "slow" else {},
                bottles=bottles,
                twist=twist,
            )
            yield CellarTask(data, self.config.task)
