"""A share of episodes or steps, and how sure it is."""

import math
from statistics import NormalDist
from typing import NamedTuple

Z = NormalDist().inv_cdf(0.975)


class Rate(NamedTuple):
    """The counts are fractions where episodes were weighted."""

    faults: float = 0
    of: float = 0

    @property
    def value(self) -> float:
        return self.faults / self.of if self.of else 0

    @property
    def interval(self) -> tuple[float, float]:
        """Wilson's, at 95%."""
        if not self.of:
            return 0, 1
        centre = self.faults + Z**2 / 2
        reach = Z * math.sqrt(max(0, self.faults * (1 - self.value)) + Z**2 / 4)
        low, high = ((centre + side) / (self.of + Z**2) for side in (-reach, reach))
        return low if self.faults else 0, high if self.faults < self.of else 1


def pooled(rates: list[Rate]) -> Rate:
    return Rate(sum(rate.faults for rate in rates), sum(rate.of for rate in rates))
