from training.runs.models.progress import Checkpoint, HeldOut, Update
from training.runs.models.runs import Run

__all__ = ["Checkpoint", "HeldOut", "Run", "Update"]
