from django.db import models


class Tally(models.Model):
    """Sums over some groups. Where a range is declared, rewards count as shares of it."""

    SUMS = ("groups", "scored", "failed", "successes", "compared", "flat", "rewards", "variances")

    groups = models.PositiveIntegerField(default=0)
    # Episodes with a reward, those without, and those that succeeded.
    scored = models.PositiveBigIntegerField(default=0)
    failed = models.PositiveBigIntegerField(default=0)
    successes = models.PositiveBigIntegerField(default=0)
    # Groups with two rewards or more, and those of them whose rewards are all equal.
    compared = models.PositiveIntegerField(default=0)
    flat = models.PositiveIntegerField(default=0)
    rewards = models.FloatField(default=0)
    variances = models.FloatField(default=0)

    class Meta:
        abstract = True

    @property
    def mean_reward(self) -> float | None:
        return self.rewards / self.scored if self.scored else None

    @property
    def success_rate(self) -> float | None:
        return self.successes / self.scored if self.scored else None

    @property
    def variance(self) -> float | None:
        return self.variances / self.compared if self.compared else None

    @property
    def flat_share(self) -> float | None:
        return self.flat / self.compared if self.compared else None
