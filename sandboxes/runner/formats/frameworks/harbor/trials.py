"""One pass through a task's stages, whether an agent does the work or the task's solution."""

import dataclasses

from . import grading, rewards
from .archives import Archive
from .rewards import Rewards
from .tasks import Stage, Task
from .workstations import Line, Workstation

SETUP = "setup.sh"


class Trial:
    def __init__(self, task: Task, reward_key: str, line: Line) -> None:
        self.task, self._reward_key, self._line = task, reward_key, line
        self.earned: list[Rewards] = []  # By each stage so far.
        self.tests_output = ""
        self.tests_were_online = False
        agents = [stage.agent for stage in task.stages]
        verifiers = [stage.verifier for stage in task.stages if not stage.apart]
        self.station = Workstation(line, 0, task.setting, agents, verifiers)
        self._has_own_tests = not task.stages[1:] and self.station.read(grading.TESTS) is not None
        self._prepare()

    @property
    def stage(self) -> Stage:
        return self.task.stages[len(self.earned)]

    @property
    def is_over(self) -> bool:
        passed = map(rewards.passes, self.earned, (stage.gate for stage in self.task.stages))
        return len(self.earned) == len(self.task.stages) or not all(passed)

    def submit(self) -> None:
        self.grade()
        if not self.is_over:
            self.station.unpack(grading.emptied(tests=True))
            self._prepare()

    def grade(self) -> None:
        stage = self.stage
        for command, actor in stage.collecting:
            self.station.run(command, actor)
        self.earned.append(self._test_apart(stage) if stage.apart else self._test_in_place(stage))

    def result(self) -> tuple[float, Rewards]:
        """Stages that were never reached earn 0, or an agent would gain by leaving early."""
        unreached = 0 if self.is_over else len(self.task.stages) - len(self.earned)
        stages = self.earned + [dict.fromkeys(self.earned[-1], 0.0)] * unreached
        overall = stages[-1] if self.task.only_last_counts else rewards.mean(stages)
        return rewards.single(overall, self._reward_key), overall

    def _prepare(self) -> None:
        stage, station = self.stage, self.station
        station.connect(self.task.setting.online)
        if stage.files:
            archive = Archive()
            archive.add_tree(stage.files, station.folder)
            station.unpack(archive)
            if (stage.files / SETUP).is_file():
                actor = dataclasses.replace(stage.agent, seconds=0)
                station.require(f'bash "$PWD"/{SETUP}', actor, f"Its {SETUP}")
        station.await_health(stage.healthcheck, stage.agent.user)
        station.connect(stage.agent.online)

    def _test_in_place(self, stage: Stage) -> Rewards:
        """The build has found out whether the task's own solution leaves anything running."""
        if self.station.findings.get("is_quiet"):
            grading.stop_processes(self.station)
        else:
            grading.stop_forgers(self.station)
        return self._test(self.station, stage, afresh=not self._has_own_tests)

    def _test_apart(self, stage: Stage) -> Rewards:
        assert stage.apart
        archive = Archive()
        for artifact in stage.artifacts:
            if packed := self.station.pack(artifact.path):
                archive.add_artifact(packed, *artifact)
        is_last = stage is self.task.stages[-1]  # Then it can have the agent's room.
        station = Workstation(self._line, 0 if is_last else 1, stage.apart, [], [stage.verifier])
        station.unpack(archive)
        earned = self._test(station, stage, afresh=False)
        station.close()
        return earned

    def _test(self, station: Workstation, stage: Stage, *, afresh: bool) -> Rewards:
        earned, ran = grading.run_tests(station, stage, afresh=afresh)
        self.tests_output = ran.output
        self.tests_were_online |= station.is_online
        if earned.get(self._reward_key or rewards.USUAL_KEY, min(earned.values())) < rewards.FULL:
            grading.require_downloads(station, ran)
        return earned
