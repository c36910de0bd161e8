"""What a shaping run is asked to do, and the methods that it can be compared with."""

from typing import Annotated, Literal, NamedTuple, get_args

from msgspec import Meta, Struct

from workshop.shaping.shapes import FINAL_EPISODES, PROBE_EPISODES, Target

MOST_REVISIONS = 3
FEWEST_EPISODES, MOST_PROBE_EPISODES, MOST_FINAL_EPISODES = 20, 10_000, 50_000
MOST_TRIALS, LARGEST_SEED = 30, 2**31 - 1
# With fewer, no exact paired test can reach 5%.
TRIALS = 6
# The fewest that tell a function's share of the variance from a seed's.
FINALS_A_TRIAL = 2

Baseline = Literal["unshaped", "one-shot", "metrics-only", "vocabulary", "best-of-n"]
BASELINES: tuple[Baseline, ...] = get_args(Baseline)


class Method(NamedTuple):
    name: str
    meaning: str
    # Whether it spends part of its budget on probes, and keeps the best.
    searches: bool = True
    # What the model is told of its last function.
    metrics: bool = False
    vocabulary: bool = False
    diagnoses: bool = False


REFINED = Method(
    "refined",
    "Revised from the metrics, vocabulary and diagnoses",
    metrics=True,
    vocabulary=True,
    diagnoses=True,
)
GIVEN = Method("given", "The function that was given", searches=False)
UNSHAPED = Method("unshaped", "The environment's own reward", searches=False)
METHODS = {
    method.name: method
    for method in (
        *(REFINED, GIVEN, UNSHAPED),
        Method("one-shot", "The model's first function", searches=False),
        Method("metrics-only", "Revised from the metrics alone", metrics=True),
        Method(
            "vocabulary", "Revised from the metrics and vocabulary", metrics=True, vocabulary=True
        ),
        Method("best-of-n", "The best of independent tries"),
    )
}


class Plan(Struct, kw_only=True, forbid_unknown_fields=True):
    reward: Annotated[
        str | None, Meta(description="Python that defines `reward_fn`, in place of a model.")
    ] = None
    probe_only: Annotated[bool, Meta(description="Leave out the final run.")] = False
    seed: Annotated[int, Meta(ge=0, le=LARGEST_SEED)] = 0
    variant: Annotated[str, Meta(max_length=200, description="By default, the first.")] = ""
    revisions: Annotated[int, Meta(ge=0, le=MOST_REVISIONS)] = MOST_REVISIONS
    probe_episodes: Annotated[int, Meta(ge=FEWEST_EPISODES, le=MOST_PROBE_EPISODES)] = (
        PROBE_EPISODES
    )
    final_episodes: Annotated[int, Meta(ge=FEWEST_EPISODES, le=MOST_FINAL_EPISODES)] = (
        FINAL_EPISODES
    )
    hide_event_text: bool = False
    baselines: Annotated[list[Baseline], Meta(max_length=20)] = []
    seeds: Annotated[
        int, Meta(ge=2, le=MOST_TRIALS, description="How often each method is tried.")
    ] = TRIALS
    max_tokens: Annotated[int, Meta(ge=256, le=200_000, description="Of one reply.")] = 8192

    @property
    def target(self) -> Target:
        return Target(self.variant, self.hide_event_text)

    @property
    def own_method(self) -> Method:
        return REFINED if self.reward is None else GIVEN

    @property
    def compared(self) -> list[Method]:
        """The run's own method and then its baselines, or nothing without those."""
        named = [METHODS[name] for name in BASELINES if name in self.baselines]
        return [self.own_method, *named] if named else []

    @property
    def rounds(self) -> int:
        return self.revisions + 1 if self.reward is None else 1

    @property
    def budget(self) -> int:
        """The episodes that any method may train for, on its way to one policy."""
        searching = self.rounds * self.probe_episodes if self.own_method.searches else 0
        return searching + self.final_episodes

    def final_length(self, method: Method) -> int:
        """A method that does not search puts the whole budget into its final run."""
        return self.final_episodes if method.searches else self.budget

    def probe_seed(self, trial: int = 0) -> int:
        return self.seed + trial * (FINALS_A_TRIAL + 1)

    def final_seeds(self, trial: int = 0) -> range:
        """None is a probe's, whose luck chose the function. Every method gets the same."""
        return range(self.probe_seed(trial) + 1, self.probe_seed(trial + 1))

    @property
    def most_episodes(self) -> int:
        """Of the whole run."""
        probes = self.rounds * self.probe_episodes
        if not self.compared:
            return probes + (0 if self.probe_only else self.final_episodes)
        return self.seeds * sum(
            probes * method.searches + FINALS_A_TRIAL * self.final_length(method)
            for method in self.compared
        )
