"""A multi-step game: minesweeper on boards that never need a guess."""

from itertools import count, islice

from mine_board import cell_name
from mine_levels import LEVELS, generate
from ors import Environment, JSONObject, Server, Split, TextBlock, ToolOutput, tool
from pydantic import BaseModel, Field

SPLITS = {"train": (0, 1000), "test": (1000, 1200)}
MAX_WASTED_MOVES = 5

# These seeds open like an earlier one, or like its rotation or mirror image.
REPEATS = {435, 655, 670, 680, 730, 740, 770, 845, 935, 976, 1035, 1040, 1100, 1115}

PROMPT = """\
Clear this minefield. It has {mines} mines.

{board}

`#` is a hidden cell. A number counts the mines in the up to eight cells that touch it.
Call `reveal` with one hidden cell at a time, column then row: A1 is the top left corner.
You win when every safe cell is open. You lose if you reveal a mine, or waste {wasted} moves on
cells that are already open or off the board. Some cell is always provably safe, so never guess."""


class Task(BaseModel):
    level: int
    seed: int


class Move(BaseModel):
    cell: str = Field(description="A column letter and a row number, such as B3.")


class Minefield(Environment):
    def __init__(self, task_spec: JSONObject, secrets: dict[str, str] | None = None) -> None:
        super().__init__(task_spec)
        task = Task.model_validate(task_spec)
        self.start, self.safe_moves = generate(LEVELS[task.level], task.seed)
        self.board = self.start.copy()
        self.wasted = 0
        self.finished = False

    @classmethod
    def list_splits(cls) -> list[Split]:  # type: ignore[override]
        return [Split(name="train", type="train"), Split(name="test", type="test")]

    @classmethod
    def list_tasks(cls, split: str) -> list[JSONObject]:
        seeds = islice((seed for seed in count() if seed not in REPEATS), *SPLITS[split])
        return [{"level": seed % len(LEVELS) + 1, "seed": seed} for seed in seeds]

    def get_prompt(self) -> list[TextBlock]:
        text = PROMPT.format(
            mines=len(self.start.mines), board=self.start.render(), wasted=MAX_WASTED_MOVES
        )
        return [TextBlock(text=text)]

    @tool
    def reveal(self, params: Move) -> ToolOutput:
        """Open one hidden cell and see the board. Revealing a mine ends the game."""
        if self.finished:
            return ToolOutput(blocks=[TextBlock(text="The game is over.")], finished=True)
        cell = self.board.find(params.cell)
        if cell is None:
            return self._waste("That is not a cell on this board. Name one such as B3.")
        if cell in self.board.numbers:
            return self._waste(f"{cell_name(cell)} is already open.")
        if cell in self.board.mines:
            return self._finish(f"{cell_name(cell)} is a mine. You lose.")
        self.board.open(cell)
        if not self.board.safe_left:
            return self._finish("Every safe cell is open. You win.")
        return self._show(f"{cell_name(cell)} is safe. Safe cells left: {self.board.safe_left}.")

    def solution(self) -> list[tuple[str, JSONObject]]:
        return [("reveal", {"cell": cell_name(cell)}) for cell in self.safe_moves]

    def _show(self, message: str) -> ToolOutput:
        return ToolOutput(blocks=[TextBlock(text=f"{message}\n\n{self.board.render()}")])

    def _waste(self, message: str) -> ToolOutput:
        self.wasted += 1
        message += f" Wasted moves: {self.wasted} of {MAX_WASTED_MOVES}."
        if self.wasted == MAX_WASTED_MOVES:
            return self._finish(f"{message} You lose.")
        return self._show(message)

    def _finish(self, message: str) -> ToolOutput:
        self.finished = True
        success = self.board.safe_left == 0
        progress = 1 - self.board.safe_left / self.start.safe_left
        return ToolOutput(
            blocks=self._show(message).blocks,
            # Squared, because luck often opens the first few cells and seldom the rest.
            reward=1.0 if success else progress**2 / 2,
            finished=True,
            metadata={"success": success},
        )


if __name__ == "__main__":
    Server([Minefield]).run(host="127.0.0.1")
