"""What people call a table's columns and splits. Each list has the likeliest name first."""

import functools
import re
import unicodedata
from collections.abc import Iterable

from environments.variants import SplitType

PROMPTS = (
    *("prompt", "question", "problem", "instruction", "query", "input", "task", "q", "messages"),
    *("질문", "문제", "问题", "問題", "質問", "frage", "pregunta", "pergunta", "domanda", "вопрос"),
)
ANSWERS = (
    *("answer", "final_answer", "correct_answer", "expected_answer", "ground_truth", "answer_key"),
    *("gold_answer", "reference_answer", "expected_output", "target", "gold", "expected", "label"),
    *("정답", "답", "答案", "答え", "antwort", "réponse", "respuesta", "resposta", "risposta"),
    *("ответ", "correct", "output", "response", "completion", "result", "solution", "a"),
)
CONTEXTS = ("context", "passage", "article", "paragraph", "story")
CHOICES = ("choices", "options", "endings", "candidates", "answer_choices", "보기", "선택지")
SPLITS = ("split", "data_split", "dataset_split")
# These hold splits in some tables, and topics in others.
PERHAPS_SPLITS = ("set", "subset", "partition", "fold", "dataset")

_GIVEAWAY = re.compile(
    r"answer|solution|explan|rationale|reason|justif|correct|ground_truth|feedback|hint|proof"
    r"|deriv|working|worked|comment|remark|alias|conversation|messages|lösung|erklär|explica"
    r"|soluci|정답|해설|풀이|答|解|^column_\d+$"
    r"|(^|_)(ans|gt|cot|cop|exp|key|gold|target|label|output|response|completion|result|expected"
    r"|reference|truth|note|step|thought|thinking|trace|equation|formula|program|chosen|why)s?\d*(_|$)"
)
_SPLIT_TYPES: dict[str, SplitType] = {
    **dict.fromkeys(["train", "training"], "train"),
    **dict.fromkeys(["validation", "valid", "val", "dev"], "validation"),
    **dict.fromkeys(["test", "testing", "eval", "holdout"], "test"),
}


@functools.lru_cache(maxsize=4096)
def column_name(written: str) -> str:
    """So that `Question ` and `question` give the same tasks."""
    text = written.replace("\N{ZERO WIDTH NO-BREAK SPACE}", "").replace("\0", "")
    return unicodedata.normalize("NFC", " ".join(text.split()).lower())


@functools.lru_cache(maxsize=4096)
def split_name(written: str) -> str:
    """A stray `Test.` must not become a split of its own, which nobody has held out."""
    return column_name(unicodedata.normalize("NFKC", written)).strip(" .,;:")


def among(columns: Iterable[str], names: tuple[str, ...]) -> list[str]:
    """The columns that have one of these names, the likeliest first."""
    ranks = _ranks(names)
    found = {c: ranks[key] for c in columns if (key := _key(c.rpartition(".")[2])) in ranks}
    return sorted(found, key=lambda column: (*_remoteness(column), found[column]))


def are_alike(one: str, other: str) -> bool:
    """Whether neither name is likelier, as with `answer` and `answers`, or `a.id` and `b.id`."""
    keys = {(_remoteness(name), _key(name.rpartition(".")[2])) for name in (one, other)}
    return len(keys) == 1


def suggests_the_answer(column: str) -> bool:
    return bool(_GIVEAWAY.search(re.sub(r"\W+", "_", column)) or among([column], ANSWERS))


def split_type(name: str) -> SplitType | None:
    return _SPLIT_TYPES.get(re.split(r"[\W_\d]", name)[0])


def split_in(title: str) -> str:
    """The split that a file, a sheet or a key is named for, as in `quiz-test` or `Train`."""
    named = [word for word in re.split(r"[\W_\d]+", title.lower()) if word in _SPLIT_TYPES]
    return named[0] if len(named) == 1 else ""


def _remoteness(column: str) -> tuple[bool, int]:
    return column.startswith(("extra_info.", "metadata.", "meta.")), column.count(".")


@functools.cache
def _ranks(names: tuple[str, ...]) -> dict[str, int]:
    return {_key(name): rank for rank, name in enumerate(names)}


@functools.lru_cache(maxsize=4096)
def _key(name: str) -> str:
    return re.sub(r"[\W_]+|(?<=\w\w\w)s$|(?<=\w\w)[ _]?text$", "", name)
