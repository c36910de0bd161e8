from training.runs.models.devices import Hold, Placement
from training.runs.models.progress import Checkpoint, HeldOut, Update, Upload
from training.runs.models.runs import Run
from training.runs.models.schedules import Schedule

__all__ = ["Checkpoint", "HeldOut", "Hold", "Placement", "Run", "Schedule", "Update", "Upload"]
