from episodes.models.episodes import (
    GRADED,
    OPEN,
    PLAYED,
    Episode,
    EpisodeQuerySet,
    Quarantine,
    Recurrence,
    Status,
    steps_stored,
    why_quarantined,
)
from episodes.models.grading import GroupFault, RubricChange, Ungraded
from episodes.models.health import (
    CountingMark,
    HealthPolicy,
    HealthRecord,
    HourlyCount,
    RecentPlay,
    SpotCheck,
)
from episodes.models.quarantine import EpisodeFlag, Review
from episodes.models.rescorings import AWAITED, RescoredEpisode, Rescoring
from episodes.models.rollouts import LoggedMessage, LoggedRun, Rollout, RolloutQuerySet
from episodes.models.served import ServedTask
from episodes.models.trajectories import Opening, Score, Step
from episodes.models.worlds import Snapshot, World

__all__ = [
    "AWAITED",
    "GRADED",
    "OPEN",
    "PLAYED",
    "CountingMark",
    "Episode",
    "EpisodeFlag",
    "EpisodeQuerySet",
    "GroupFault",
    "HealthPolicy",
    "HealthRecord",
    "HourlyCount",
    "LoggedMessage",
    "LoggedRun",
    "Opening",
    "Quarantine",
    "RecentPlay",
    "Recurrence",
    "RescoredEpisode",
    "Rescoring",
    "Review",
    "Rollout",
    "RolloutQuerySet",
    "RubricChange",
    "Score",
    "ServedTask",
    "Snapshot",
    "SpotCheck",
    "Status",
    "Step",
    "Ungraded",
    "World",
    "steps_stored",
    "why_quarantined",
]
