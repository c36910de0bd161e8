"""What checks work with: episodes that are stored only if they prove something."""

from audits.lab.labs import Lab
from audits.lab.trials import Probe, Skipped, Trial

__all__ = ["Lab", "Probe", "Skipped", "Trial"]
