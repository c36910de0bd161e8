from training.curriculum.models.curricula import Curriculum, CurriculumQuerySet, Phase, Source
from training.curriculum.models.history import AwaitedGroup, Batch, Block, Result
from training.curriculum.models.screenings import Screening
from training.curriculum.models.tallies import Tally
from training.curriculum.models.topologies import TopologyRecord

__all__ = [
    "AwaitedGroup",
    "Batch",
    "Block",
    "Curriculum",
    "CurriculumQuerySet",
    "Phase",
    "Result",
    "Screening",
    "Source",
    "Tally",
    "TopologyRecord",
]
