"""The checks that need to be told what production is like."""

from audits.checks.production.load import at_the_rate
from audits.checks.production.tidiness import against_the_sample
from audits.checks.production.tools import against_the_list

__all__ = ["against_the_list", "against_the_sample", "at_the_rate"]
