"""A single-turn logic puzzle: seat the guests so that every clue holds."""

from ors import Environment, JSONObject, Server, Split, TextBlock, ToolOutput, tool
from pydantic import BaseModel, Field
from seating_puzzle import LEVELS, generate

SEEDS = {"train": range(1200), "test": range(1200, 1404)}

PROMPT = """\
Seat {size} guests in a row: {guests}.
The seats are numbered 1 to {size} from left to right, so "left" means a lower number.

{clues}

Exactly one order fits every clue. Call `submit` with the names from seat 1 to seat {size}.
You have one attempt."""


class Task(BaseModel):
    level: int
    seed: int


class Submission(BaseModel):
    order: list[str] = Field(description="Every guest's name, from seat 1 to the last seat.")


class SeatingPlan(Environment):
    def __init__(self, task_spec: JSONObject, secrets: dict[str, str] | None = None) -> None:
        super().__init__(task_spec)
        task = Task.model_validate(task_spec)
        self.puzzle = generate(task.level, task.seed)
        self.finished = False

    @classmethod
    def list_splits(cls) -> list[Split]:  # type: ignore[override]
        return [Split(name="train", type="train"), Split(name="test", type="test")]

    @classmethod
    def list_tasks(cls, split: str) -> list[JSONObject]:
        return [{"level": seed % len(LEVELS) + 1, "seed": seed} for seed in SEEDS[split]]

    def get_prompt(self) -> list[TextBlock]:
        text = PROMPT.format(
            size=len(self.puzzle.order),
            guests=", ".join(sorted(self.puzzle.order)),
            clues="\n".join(f"- {sentence}" for sentence in self.puzzle.sentences),
        )
        return [TextBlock(text=text)]

    @tool
    def submit(self, params: Submission) -> ToolOutput:
        """Submit the seating order. This ends the episode."""
        if self.finished:
            return ToolOutput(blocks=[TextBlock(text="The episode is over.")], finished=True)
        self.finished = True
        given = [name.strip().casefold() for name in params.order]
        success = given == [name.casefold() for name in self.puzzle.order]
        return ToolOutput(
            blocks=[TextBlock(text="Correct." if success else "That order does not fit.")],
            reward=float(success),
            finished=True,
            metadata={"success": success},
        )

    def solution(self) -> list[tuple[str, JSONObject]]:
        return [("submit", {"order": list(self.puzzle.order)})]


if __name__ == "__main__":
    Server([SeatingPlan]).run(host="127.0.0.1")
