"""One worker's share of an evaluation: take trials, play them, and keep what counts.

The stored episode decides what counts, never what its player saw. So an episode that this job
played and one that a dead worker left go the same way.
"""

import functools
import math
import time

from django.conf import settings
from django.db.models import F
from django.utils import timezone

from accounts import quotas
from episodes import choking
from episodes.health import pausing
from episodes.models import Episode, Status, World
from episodes.replaying import provocation
from episodes.worlds import pruning
from evaluations import setbacks, steering, trials
from evaluations.models import Evaluation
from evaluations.players import Play, Players
from evaluations.trials import Standing
from jobs import clients, lifecycle, outages
from jobs.clients import JobClient
from jobs.leases import Lease
from jobs.lifecycle import JobFailed, JobPaused
from jobs.models import Job, storable
from nodes import presence
from recordings.models import Recording

ROUND_SECONDS = 0.15
CHECK_SECONDS = 0.75
PARTING_SECONDS = 5
# Live episodes for each call that the endpoint takes, so that one is always ready to ask it.
EPISODES_A_CALL, SPARE_EPISODES = 2, 2
# In rounds of live episodes. Beyond it, play waits for the judges.
MOST_UNDECIDED = 4


class Stopped(Exception):
    """The evaluation has ended, or has been resumed with other jobs."""


def run(lease: Lease) -> None:
    evaluation = _load(lease.job)
    lease.begin(setbacks.PLAYING, 0)
    lease.log(f"{evaluation.model} on {evaluation.benchmark}")
    with clients.token(lease.job) as key:
        share, is_stopped = Share(lease, evaluation, JobClient(key)), False
        try:
            share.play()
        except Stopped:
            is_stopped = True
        finally:
            share.wind_up()
    if is_stopped:
        lifecycle.cancel(lease.job)
        return
    # It may have finished a task that an earlier model broke, which must not gain by coming first.
    release = evaluation.benchmark.release_id
    provocation.settle(Episode.objects.filter(trial__isnull=False, release=release))
    if share.pause and evaluation.played < evaluation.benchmark.size:
        raise share.pause
    if share.is_leaving:
        steering.add_job(evaluation)


class Share:
    def __init__(self, lease: Lease, evaluation: Evaluation, client: JobClient) -> None:
        self.lease, self.job, self.evaluation, self.client = lease, lease.job, evaluation, client
        self.players = Players(evaluation, client, lease.log)
        self.is_leaving = False  # Its node is draining, so another job has to go on.
        self.pause: JobPaused | None = None  # Due, once its live episodes have ended.
        self._held: set[Play] = set()
        self._unsettled: list[Play] = []
        self._failures_in_a_row = 0
        self._width = 0
        self._checked_at = -math.inf
        self._refusal = ""

    def play(self) -> None:
        trials.give_up_all(self.evaluation, self.job)  # Those of its last attempt.
        self._inherit(self.evaluation.benchmark.size)
        while True:
            self.players.is_idle.clear()
            if time.monotonic() > self._checked_at + CHECK_SECONDS:
                outages.outlast(self._check)
            ended = self._collect()
            again = self._retry(self._settle(clients.PATIENCE_SECONDS))
            fresh = self._take(ended)
            if not (self._held or self._is_more_to_come()):
                return
            is_behind = len(self._unsettled) > MOST_UNDECIDED * self._width
            self.players.width = 0 if is_behind else self._width
            self.players.add(fresh, again)
            self.lease.check()
            self.players.is_idle.wait(ROUND_SECONDS)

    def wind_up(self) -> None:
        """Keep what has ended, and fail what has not."""
        self.players.stop()
        self._collect()
        self._settle(PARTING_SECONDS)

    def _check(self) -> None:
        self._checked_at = time.monotonic()
        now = _load(self.job)
        is_current = now.jobs.filter(id=self.job.id).exists()
        if now.status != Evaluation.Status.RUNNING or not is_current:
            raise Stopped
        steering.require_playable(now)
        self.players.model, self._width = now.model, _width(now)
        self.client.follow_gateways()
        self.is_leaving = self.is_leaving or presence.is_draining()
        self.pause = self.pause or pausing.due(now.benchmark.release_id)
        self._report(now.dealt / now.benchmark.size)

    def _report(self, progress: float) -> None:
        stage = setbacks.RETRYING if self._failures_in_a_row else setbacks.PLAYING
        if refusal := self.players.refusal:
            stage = setbacks.NO_ROOM
            if refusal != self._refusal:
                self._refusal = refusal
                self.lease.log(f"{stage}. {refusal}")
        self.lease.held.update(stage=setbacks.PAUSING if self.pause else stage, progress=progress)

    def _is_more_to_come(self) -> bool:
        if self.is_leaving or self.pause:
            return False
        return trials.are_being_left(self.evaluation) or self._inherit(self._width)

    def _collect(self) -> int:
        count = len(self.players.ended)
        self._unsettled += [self.players.ended.popleft() for _ in range(count)]
        return count

    def _take(self, pace: int) -> list[Play]:
        """Enough to last a few rounds, and no more, which leaves the other jobs their part."""
        if self.is_leaving or self.pause:
            self._held.difference_update(self.players.withdraw())
            return []
        enough = self._width + 2 * pace
        if self.players.waiting >= enough:
            return []
        wanted = 2 * enough - self.players.waiting
        if self._inherit(wanted) or self.evaluation.dealt >= self.evaluation.benchmark.size:
            return []
        fresh = [Play(trial) for trial in trials.deal(self.evaluation, self.job, wanted)]
        self._held.update(fresh)
        return fresh

    def _inherit(self, most: int) -> bool:
        left = [Play(trial) for trial in trials.take_over(self.evaluation, self.job, most)]
        self._held.update(left)
        self._unsettled += left
        if len(left) == trials.LARGEST_BATCH < most:
            self._inherit(most - len(left))
        return bool(left)

    def _settle(self, seconds: float) -> list[Play]:
        """Keep the episodes that count, and return the plays whose episode does not."""
        found = self._sort()
        self._close_recordings(found[Standing.COUNTS] + found[Standing.VOID])
        self._keep(found[Standing.COUNTS])
        if found[Standing.COUNTS]:
            self._failures_in_a_row = 0
        running = [play for play in found[Standing.UNFINISHED] if not play.was_closed]
        self.players.fail(running, seconds)
        self._unsettled = found[Standing.UNDECIDED] + running
        out_of_reach = [play for play in found[Standing.UNFINISHED] if play not in running]
        self._drop_worlds(found[Standing.COUNTS] + found[Standing.VOID])
        return found[Standing.VOID] + out_of_reach

    def _sort(self) -> dict[Standing, list[Play]]:
        read = functools.partial(trials.episodes_of, [play.trial for play in self._unsettled])
        episodes = outages.outlast(read)
        found: dict[Standing, list[Play]] = {standing: [] for standing in Standing}
        for play in self._unsettled:
            episode = episodes.get(play.trial.attempt)
            standing = trials.standing(episode) if episode else Standing.VOID
            if episode and standing == Standing.VOID:
                play.error = play.error or episode.fault_detail or "Its episode was abandoned."
                play.is_hopeless |= episode.fault_detail.endswith(choking.HOPELESS)
                play.status = episode.status
            found[standing].append(play)
        return found

    def _keep(self, plays: list[Play], *, void: bool = False) -> None:
        for play in plays:
            usage, trial = play.usage or trials.usage_of(play.trial), play.trial
            trial.input_tokens, trial.output_tokens = usage.input_tokens, usage.output_tokens
            trial.cost, trial.void = usage.cost, void
        outages.outlast(lambda: trials.keep([play.trial for play in plays]))
        self._held.difference_update(plays)

    def _retry(self, plays: list[Play]) -> list[Play]:
        """One that this job did not start was cut off by a crash, and has used up no try."""
        self._held.difference_update(plays)
        tried = [play for play in plays if play.was_started]
        for play in tried:
            play.failures += 1
            self._failures_in_a_row += 1
            self.lease.log(f"Try {play.failures} at {play.trial} does not count. {play.error}")
        is_outage = setbacks.is_outage(self._failures_in_a_row, self._width)
        if fatal := next((play for play in tried if play.is_hopeless or is_outage), None):
            self._give_up(tried, fatal.error)
            raise JobFailed(fatal.error)
        if spent := [play for play in tried if play.failures >= setbacks.MOST_ATTEMPTS]:
            task = f"Task {spent[0].trial.index} could not be played in {spent[0].failures} tries."
            self._give_up(spent, f"{task} {spent[0].error}")
        return self._renew([play for play in plays if play not in spent])

    def _renew(self, plays: list[Play]) -> list[Play]:
        own = [play for play in plays if trials.renew(play.trial, self.job)]
        if retried := sum(bool(play.status) for play in own):
            Evaluation.objects.filter(id=self.evaluation.id).update(retried=F("retried") + retried)
        again = [Play(play.trial, play.failures, setbacks.rest(play.failures)) for play in own]
        self._held.update(again)
        return again

    def _give_up(self, plays: list[Play], error: str) -> None:
        running = self.job.evaluations.filter(status=Evaluation.Status.RUNNING)
        running.update(error=storable(error))
        self._keep([play for play in plays if play.status == Status.FAILED], void=True)

    def _close_recordings(self, plays: list[Play]) -> None:
        """Together, and those of a dead worker too. A request each would cost more than a call."""
        if plays and self.evaluation.record:
            own = Recording.objects.filter(episode__in=[play.trial.attempt for play in plays])
            outages.outlast(lambda: own.filter(closed_at=None).update(closed_at=timezone.now()))

    def _drop_worlds(self, plays: list[Play]) -> None:
        release = self.evaluation.benchmark.release
        if plays and release.manifest.state.persist:
            own = World.objects.filter(player=self.job.created_by_id, reset_at=None)
            names = [play.world for play in plays]
            for world in own.filter(environment=release.environment_id, name__in=names):
                pruning.reset(world)


def _load(job: Job) -> Evaluation:
    joined = "benchmark__release__environment__owner", "model__owner", "created_by__owner"
    found = Evaluation.objects.select_related(*joined).defer("benchmark__release__readme")
    return found.get(id=str(job.whole))


def _width(evaluation: Evaluation) -> int:
    """This job's part of the live episodes. They leave half of a node to others."""
    wanted = EPISODES_A_CALL * evaluation.model.concurrency + SPARE_EPISODES
    wanted = min(wanted, quotas.live_episodes(evaluation.created_by.owner) or wanted)
    jobs = max(1, evaluation.jobs.filter(status=Job.Status.RUNNING).count())
    return max(1, min(math.ceil(wanted / jobs), settings.MOST_LIVE_EPISODES // 2))
