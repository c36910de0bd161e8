import json
import re

import pytest

from environments.manifest import BadManifest
from environments.manifest import read as read_manifest
from environments.tables.sources import BadTable
from environments.uploads import formats
from rollyard import HubError
from tests.tables.reading import read

CHOICE = {"kind": "choice"}


def lines(*records):
    return {"a.jsonl": "\n".join(map(json.dumps, records))}


@pytest.mark.parametrize(
    ("header", "prompt", "answer"),
    [
        ("id,Problem,Final Answer", "problem", "final answer"),
        ("task,question_text,groundTruth", "question_text", "groundtruth"),
        ("solution,prompt,answer", "prompt", "answer"),
        ("번호,질문,정답", "질문", "정답"),
        ("n,Q,A", "q", "a"),
    ],
)
def test_the_prompt_and_the_answer_are_detected(header, prompt, answer):
    tasks = read(f"{header}\nx,y,z").manifest.tasks
    assert (tasks.prompt, tasks.answer) == (prompt, answer)


def test_a_choice_between_two_likely_columns_is_said():
    assert "from 'answer', not from 'target'" in read("q,target,answer\nx,y,z").notes


def test_splits_come_from_their_column_in_any_case():
    found = read("q,a,Split\nx,1,Train\ny,2, TEST.\nz,3,train", held_out=["Test"])
    assert found.splits == ["train", "test", "train"]
    assert (found.tasks[0], found.manifest.tasks.held_out) == ({"q": "x", "a": "1"}, ["test"])
    assert read("q,a,subset\nx,1,algebra").splits == ["train"]
    assert read("q,a,subset\nx,1,dev").splits == ["dev"]
    assert read("q,a,split\nx,1,dev", split="").splits == ["train"]


def test_columns_that_give_the_answer_away_are_private():
    header = "question,answer,topic,Worked Solution,rationale,answer_2,city,blurb,"
    table = f"{header},level\nCapital of Peru?,Lima,geography,s,r,x,lima,It is Lima.,k,1"
    hidden = ["answer", "worked solution", "rationale", "answer_2", "city", "blurb", "column 9"]
    assert read(table).manifest.tasks.private == hidden
    chosen = read(table, private=["Topic"], public=["rationale"]).manifest.tasks.private
    assert set(chosen) ^ set(hidden) == {"topic", "rationale"}


def test_a_column_that_spells_out_the_right_option_is_private():
    table = "question,options,answer,city\nIn Peru?,Oslo|Lima,B,Lima"
    assert read(table, verifier=CHOICE).manifest.tasks.private == ["answer", "city"]


def test_a_nested_or_late_giveaway_is_private_too():
    row = {"prompt": [{"role": "user", "content": "?"}], "reward_model": {"ground_truth": "7"}}
    late = row | {"extra": {"explanation": "because", "level": "2"}}
    tasks = read(lines(*[row] * 600, late)).manifest.tasks
    assert tasks.private == ["reward_model.ground_truth", "extra.explanation"]


def test_further_tests_that_only_a_late_row_has_are_private_too():
    row = {"prompt": "Write f.", "tests": "assert f() == 1"}
    late = row | {"challenge_tests": "assert f() != 2"}
    tasks = read(lines(*[row] * 600, late), verifier={"kind": "code"}).manifest.tasks
    assert tasks.private == ["tests", "challenge_tests"]


@pytest.mark.parametrize(
    ("table", "choices", "form"),
    [
        ("question,A,B,C,answer\n?,x,y,z,b", ["a", "b", "c"], "label"),
        ("question,option 1,option 2,answer\n?,x,y,1", ["option 1", "option 2"], "label"),
        ("question,choices,answer\n?,\"['x', 'y']\",y", ["choices"], "text"),
        ("question,options,answer\n?,x|y,0\n?,x|y,1", ["options"], "from-0"),
        ("question,options,answer\n?,x|y,2\n?,x|y,1", ["options"], "from-1"),
        (
            lines({"q": "?", "choices": {"text": ["x", "y"], "label": [1, 2]}, "answerKey": 1}),
            ["choices"],
            "label",
        ),
    ],
)
def test_options_are_detected_with_how_the_answers_name_them(table, choices, form):
    tasks = read(table, verifier=CHOICE).manifest.tasks
    assert (tasks.choices, tasks.answer_form) == (choices, form)
    assert not set(choices) & set(tasks.private)


def test_the_terms_of_a_sum_are_not_options():
    assert read("question,a,b,answer\nThe greater?,3,4,4").manifest.tasks.choices == []


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        ("q,a\nx,1", {"answer": "b"}, "There is no column 'b'. The columns are 'q', 'a'."),
        ("q,answer\nx,1", {"private": ["anser"]}, "The nearest is 'answer'"),
        ("q,a\nx,1", {"prompt": "a", "answer": "a"}, "would show players the answer"),
        ("q,a\nx,1", {"public": ["a"]}, "would show players the answer"),
        ("q,a\nx,1", {"held_out": ["test"]}, "no split 'test' to hold out. It has train."),
        ("q,a,split\nx,1,train\ny,2,", {}, "Row 3: its split, in 'split', is empty"),
        ("q,a,rollyard_task\nx,1,2", {}, "Rename that column"),
        ("q,a\nx,1\ny,NaN", {"verifier": {"kind": "numeric"}}, "Row 3: its answer, 'NaN', is not"),
        ("q;a\nx;3,5", {"verifier": {"kind": "numeric"}}, "Row 2: its answer, '3,5', has a dec"),
        ("q;a\nx;1,234", {"verifier": {"kind": "numeric"}}, "could be 1234 or 1.234"),
        ("q,a\nx,(1", {"verifier": {"kind": "regex"}}, "Row 2: its answer, '(1', is not a reg"),
        ("q,a\nx,\\frac{1}{2", {"verifier": {"kind": "math"}}, "not one mathematical expression"),
        ("q,options,a\n?,x|y,A\n?,x|y,C", {"verifier": CHOICE}, "Row 3: its answer, 'C', is not"),
        ("q,a\n?,Paris", {"verifier": CHOICE}, "not a letter, and the row lists no options"),
        ("q,options,a\n?,x|y|z,1", {"verifier": CHOICE}, "'from-0' or 'from-1'"),
        ("q,options,a\n?,x|y,0", {}, "only the verifier 'choice'"),
        (lines({"q": "Sort", "a": [1, 2]}), {}, "Line 1: its answer, ['1', '2'], is a list"),
        (
            lines({"prompt": [{"role": "assistant", "content": "7"}], "a": 7}),
            {},
            "must end with the user's message",
        ),
    ],
)
def test_a_table_that_could_not_be_played_fairly_is_refused(table, options, message):
    with pytest.raises(BadTable, match=re.escape(message)):
        read(table, **options)


def complete(paths, text=""):
    return formats.complete(read_manifest({"rollyard.toml": text.encode()}), paths)


@pytest.mark.parametrize(
    ("paths", "text", "format", "entry"),
    [
        (["README.md", "quiz.xlsx", "~$quiz.xlsx"], "", "table", "quiz.xlsx"),
        (["d/train-0.parquet", "d/test-0.parquet"], "", "table", "d/*.parquet"),
        (["a.csv", "b.csv", "server.py"], 'entry = "./b.csv"', "table", "b.csv"),
        (["make.py", "a.csv"], '[verifier]\nkind = "math"', "table", "a.csv"),
        (["server.py", "a.csv"], "", "ors", "server.py"),
    ],
)
def test_a_package_is_told_to_be_a_table_from_its_names(paths, text, format, entry):
    manifest = complete(paths, text)
    assert (manifest.format, manifest.entry) == (format, entry)
    assert manifest.has_answers == (format == "table")


def test_a_table_has_its_defaults_and_hides_its_answer_before_it_is_built():
    manifest = complete(["a.csv"], '[tasks]\nanswer = "key"')
    assert (manifest.verifier.kind, manifest.verifier.range) == ("exact", (0, 1))
    assert (manifest.tasks.private, manifest.tasks.held_out) == (["key"], [])


@pytest.mark.parametrize(
    ("paths", "text", "message"),
    [
        (["a.csv", "b.csv"], "", "several tables"),
        (["server.py"], '[verifier]\nkind = "exact"', "verifier.kind is only for a table"),
        (["a.csv"], "[verifier]\ntolerance = 1", "needs the verifier 'numeric'"),
        (["a.csv"], "[verifier]\nrange = [0, 5]", "reward is 0 or 1"),
        (["a.csv"], 'dependencies = ["numpy"]', "runs no code"),
    ],
)
def test_a_key_that_would_do_nothing_is_refused(paths, text, message):
    with pytest.raises((BadManifest, HubError), match=message):
        complete(paths, text)


@pytest.mark.parametrize(
    ("answer", "other"), [("3+3=6\n#### 6", "6"), ("So \\boxed{6}", "6"), ("2,000", "2000")]
)
def test_a_column_with_the_bare_result_of_the_answer_is_private(answer, other):
    table = f'question,answer,calc\nWhat?,"{answer}",{other}\n'
    assert read(table).manifest.tasks.private == ["answer", "calc"]


def test_options_that_say_which_is_right_are_private():
    options = '[{"label": "A", "text": "x", "is_correct": true}, {"label": "B", "text": "y"}]'
    row = f'{{"question": "Which?", "choices": {options}, "answer": "A"}}'
    assert read(row, "tasks.jsonl").manifest.tasks.private == ["answer", "choices"]
    plain = row.replace(', "is_correct": true', "")
    assert read(plain, "tasks.jsonl").manifest.tasks.private == ["answer"]


def test_lettered_columns_are_options_when_the_answers_spell_one_out():
    table = "question,A,B,C,answer\nWhich is Swiss?,Cork,Lyon,Bern,Bern\n"
    assert read(table).manifest.tasks.choices == ["a", "b", "c"]


def test_the_ground_truth_wins_over_an_answer_among_the_extras():
    row = {"prompt": "?", "reward_model": {"ground_truth": "6"}, "extra_info": {"answer": "So 6"}}
    assert read(lines(row)).manifest.tasks.answer == "reward_model.ground_truth"
