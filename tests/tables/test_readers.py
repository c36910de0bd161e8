import csv
import datetime
import io
import json
import re
import tracemalloc
from pathlib import Path

import pyarrow
import pyarrow.parquet
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from environments.manifest import Tasks
from environments.tables import readers
from environments.tables.readers import number_formats, scanning
from environments.tables.sources import BadTable, Source
from tests.tables.reading import edited, read, workbook

TASKS = [
    {"question": 'Who is "Bond", James;\nBond?', "answer": "007"},
    {"question": "Namibia's code, café-style?", "answer": "NA"},
    {"question": "100000, shortly?", "answer": "1e5"},
    {"question": "The release after 1.9?", "answer": "1.10"},
]
GRID = [["question", "answer"], *(list(task.values()) for task in TASKS)]


def delimited(rows=GRID, **dialect):
    csv.writer(text := io.StringIO(), **dialect).writerows(rows)
    return text.getvalue()


def parquet(columns):
    pyarrow.parquet.write_table(pyarrow.table(columns), saved := io.BytesIO())
    return saved.getvalue()


CLEAN = delimited(lineterminator="\n")
LINES = "\n".join(map(json.dumps, TASKS))
SAVED_AS = {
    "clean.csv": CLEAN,
    "semicolons.csv": delimited(delimiter=";"),
    "tabs.tsv": delimited(delimiter="\t"),
    "tabs.csv": delimited(delimiter="\t"),
    "bars.csv": delimited(delimiter="|", quoting=csv.QUOTE_ALL),
    "sep-line.csv": "sep=^\r\n" + delimited(delimiter="^"),
    "windows.csv": CLEAN.replace("\n", "\r\n").encode("cp1252"),
    "old-mac.csv": CLEAN.replace("\n", "\r"),
    "marked.csv": CLEAN.encode("utf-8-sig"),
    **{f"{name}.csv": CLEAN.encode(name) for name in ("utf-16", "utf-16-le", "utf-16-be")},
    "titled.csv": "Question bank, 2nd edition\nAnswer,all of them\n\n" + CLEAN,
    "titled-semicolons.csv": "Questions, with answers;\n;\n" + delimited(delimiter=";"),
    "blank-rows.csv": delimited([[], GRID[0], ["", " "], *GRID[1:], [], ["", ""]]),
    "capitals.csv": delimited([["Question ", " ANSWER"], *GRID[1:]]),
    "trailing-commas.csv": delimited([[*row, "", ""] for row in GRID]),
    "joined.csv": delimited([*GRID[:3], GRID[0], *GRID[3:]]),
    "list.json": json.dumps(TASKS, indent=2),
    "numbers.json": json.dumps(TASKS).replace('"1e5"', "1e5").replace('"1.10"', "1.10"),
    "wrapped.json": json.dumps({"version": 1.5, "authors": [{"id": 1}], "data": TASKS}),
    "wide.json": json.dumps(TASKS, ensure_ascii=False).encode("utf-16"),
    "pasted.json": f"```json\n// Mine\n{json.dumps({'tasks': TASKS})}\n```",
    "pasted.csv": f"```csv\n{CLEAN}```\n",
    "lines.json": LINES,
    "lines.jsonl": f"\ufeff{LINES}\n\n".replace("}\n", "}\r\n\r\n"),
    "table.parquet": parquet({key: [task[key] for task in TASKS] for key in TASKS[0]}),
    "book.xlsx": workbook(Sheet=GRID),
    "titled.xlsx": workbook(Notes=[["Read me"]], Empty=[], Quiz=[["A quiz"], [], *GRID]),
    "workbook.csv": workbook(Sheet=GRID),
}


@pytest.mark.parametrize("name", SAVED_AS)
def test_a_file_as_people_save_it_gives_the_same_tasks(name):
    found = read(SAVED_AS[name], name)
    assert (found.tasks, set(found.splits)) == (TASKS, {"train"})


@pytest.mark.parametrize(
    ("encoding", "text"),
    [
        ("cp949", "대한민국의 수도는?"),
        ("cp949", "물"),
        ("cp1252", "AÇÃO, Größe, €5 — “déjà vu”"),
        ("cp1252", "20°C in m², or £3"),
    ],
)
def test_a_code_page_is_told_even_from_the_last_row(encoding, text):
    filler = [["x" * 1000, "y"]] * 1100
    found = read(delimited([GRID[0], *filler, [text, "z"]]).encode(encoding))
    assert found.tasks[-1]["question"] == text
    assert f"({encoding})" in found.notes and "line 1,102" in found.notes


@pytest.mark.parametrize(
    ("encoding", "text"),
    [
        ("cp1251", "Какая столица России?"),
        ("shift_jis", "日本の首都はどこですか"),
        ("gbk", "中国的首都是哪一座城市"),
        ("cp1250", "Jaka jest największa wyspa świata, mały człowieku?"),
    ],
)
def test_another_code_page_is_asked_for_and_not_guessed(encoding, text):
    content = delimited([GRID[0], [text, "z"]]).encode(encoding)
    with pytest.raises(BadTable, match="Line 2 is not UTF-8") as refusal:
        read(content)
    assert refusal.value.option == "encoding"
    assert read(content, encoding=encoding).tasks[0]["question"] == text


HEAD = "question,answer\n"
ONE = '{"question": "q", "answer": "a"}'


@pytest.mark.parametrize(
    ("name", "content", "message", "option"),
    [
        ("a.csv", HEAD + 'a,1\n"b,2\nc,3\n', "Row 3 opens a quote that is never closed", "quoted"),
        ("a.csv", HEAD + '"a,1\n"b",2\n', "Row 2 has an unclosed quote", "quoted"),
        ("a.csv", HEAD + '"a\nb",1\nc, d,2\n', "Row 3 (line 4) has more cells", "delimiter"),
        ("a.csv", HEAD + "a,1\n\nb\n", "Row 4: its answer, in the column", "skip_incomplete"),
        ("a.csv", HEAD + " ,1\n", "Row 2: its prompt", "skip_incomplete"),
        ("a.csv", "question,answer,Answer\na,1,2", "2 columns named 'answer'", "header_row"),
        ("a.csv", "x,y;z\n1,2;3\n", "commas or semicolons", "delimiter"),
        ("a.csv", "2+2?,4\n3+3?,6\n", "No column is named like the prompt", "prompt"),
        ("a.csv", f"{HEAD}é,1\n".encode() + b"\xe9,2\n", "Line 3 is not UTF-8, though", "encoding"),
        ("a.csv", "", "The table is empty", ""),
        ("a.csv", HEAD, "no rows of tasks", ""),
        ("a.csv", b"\xd0\xcf\x11\xe0", "Save it as a plain .xlsx", ""),
        ("a.jsonl", f'{ONE}\n{{"question": "q"\n{ONE}', "from 2, is not valid JSON", ""),
        ("a.jsonl", f'{ONE}\n{{"question": "q", "question": "r"}}', "Line 2 has two fields", ""),
        ("a.jsonl", '{"question": "\\ud83d", "answer": "a"}', "half a character", ""),
        ("a.json", f"[{ONE},\n3]", "Item 2 (line 2) is not an object", ""),
        ("a.json", f"[{ONE},\n{ONE}", "Line 2 is not valid JSON", ""),
        ("a.json", "[" * 5000, "nested too deeply", ""),
        ("a.json", f'{{"easy": [{ONE}], "hard": [{ONE}]}}', "'easy', 'hard'", "sheet"),
        ("a.json", f'{{"x": {ONE}, "y": {ONE}}}', "'x.question' or 'y.question'", "prompt"),
        ("a.json", '{"q": {"0": "x"}, "a": {"0": "y"}}', 'orient="records"', ""),
        ("a.parquet", "PAR1 and no more", "is not Parquet", ""),
        ("a.xlsx", SAVED_AS["book.xlsx"][:900], "is not an xlsx workbook", ""),
        ("a.xlsx", workbook(Easy=GRID, Hard=GRID), "'Easy', 'Hard'", "sheet"),
        ("a.xlsx", workbook(A=[GRID[0], ["q", "=1+1"]]), "Row 2: the formula in B2", ""),
        ("a.xlsx", workbook(A=[GRID[0], ["q", "#N/A"]]), "B2 holds the error #N/A", ""),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 60 else "",
)
def test_a_refusal_names_the_place_the_cause_and_the_option(name, content, message, option):
    with pytest.raises(BadTable, match=re.escape(message)) as refusal:
        read(content, name)
    assert refusal.value.option == option


def test_each_option_settles_what_it_is_offered_for():
    assert read('q\ta\n"Hi" means?\thello', quoted=False).tasks[0]["q"] == '"Hi" means?'
    assert read("x,y;z\n1,2;3", delimiter=";", prompt="X,Y", answer="z").tasks[0]["z"] == "3"
    assert len(read("2+2?,4\n3+3?,6", header_row=0, prompt="column 1", answer="column 2")[0]) == 2
    assert read(workbook(A=GRID[:2], B=GRID), "a.xlsx", sheet="b").tasks == TASKS
    found = read(HEAD + "a,1\nb,\n,3", skip_incomplete=True)
    assert (len(found.tasks), found.notes) == (1, "Incomplete rows left out: 2.")


@pytest.mark.parametrize(
    "files",
    [
        {"a.json": json.dumps({"data": {"train": TASKS[:3], "test": TASKS[3:]}})},
        {"a.xlsx": workbook(Train=GRID[:4], About=[["Notes"]], Test=[GRID[0], GRID[4]])},
        {"0-train.csv": delimited(GRID[:4]), "1-test.csv": delimited([GRID[0], GRID[4]])},
    ],
    ids=["keys", "sheets", "files"],
)
def test_parts_named_for_splits_are_those_splits(files):
    assert read(files)[:2] == (TASKS, ["train", "train", "train", "test"])


@pytest.mark.parametrize(
    ("value", "code", "seen"),
    [
        (7, "000", "007"),
        (0.1 + 0.2, "General", "0.3"),
        (1e5, "General", "100000"),
        (1.1, "0.00", "1.10"),
        (2.675, "0.00", "2.68"),
        (-1234.5, '"$"#,##0.00_);[Red]\\("$"#,##0.00\\)', "($1,234.50)"),
        (-1234.5, "#,##0.0\\ [$€-407]", "-1,234.5 €"),
        (0.125, "0.0%", "12.5%"),
        (1e5, "0.00E+00", "1.00E+05"),
        (1.75, "# ?/?", "1 3/4"),
        (123456, "000\\-0000", "012-3456"),
        (True, "General", "TRUE"),
        (datetime.date(2024, 2, 1), "mm-dd-yy", "2024-02-01"),
        (datetime.date(2024, 2, 1), "dd/mm/yyyy", "01/02/2024"),
        (datetime.date(2024, 2, 1), 'dddd", "d\\ mmmm', "Thursday, 1 February"),
        (datetime.time(13, 5), "h:mm AM/PM", "1:05 PM"),
        (1.5, "[h]:mm:ss", "36:00:00"),
    ],
)
def test_a_cell_is_read_as_it_was_shown(value, code, seen):
    content = workbook(A=[GRID[0], ["q", (value, code)]])
    assert read(content, "a.xlsx").tasks[0]["answer"] == seen


def test_a_formula_gives_its_stored_value():
    content = edited(workbook(A=[GRID[0], ["q", "=1+1"]]), b"</f>", b"</f><v>2</v>")
    assert read(content, "a.xlsx").tasks[0]["answer"] == "2"


@given(st.floats(), st.text('0#?,.%E+-/ ;"\\[]$ymdhs@_*', max_size=12))
def test_no_number_format_breaks_the_reader(number, code):
    assert isinstance(number_formats.shown(repr(number), code), str)


def test_parquet_values_become_the_text_that_a_person_would_write():
    columns = {
        "question": ["q"],
        "answer": pyarrow.array([0.1], pyarrow.float32()),
        "count": [42.0],
        "day": [datetime.datetime(2024, 2, 1)],
        "missing": [float("nan")],
        "extra": [{"tags": [1, 2], "hard": True}],
        "__index_level_0__": [5],
    }
    assert read(parquet(columns), "a.parquet").tasks == [
        {"question": "q", "answer": "0.1", "count": "42", "day": "2024-02-01", "missing": ""}
        | {"extra.tags": ["1", "2"], "extra.hard": "true"}
    ]


cells = st.text(st.characters(exclude_categories=["Cs"], exclude_characters="\r")).filter(str.strip)


@settings(max_examples=60)
@given(st.lists(st.tuples(cells, cells), min_size=1, max_size=5), st.sampled_from(",;\t|"))
def test_any_text_survives_any_delimiter(pairs, delimiter):
    found = read(delimited([GRID[0], *pairs], delimiter=delimiter), encoding="utf-8")
    assert [tuple(task.values()) for task in found.tasks] == pairs


@pytest.mark.parametrize("chunk", range(1, 8))
def test_json_may_be_cut_into_chunks_anywhere(monkeypatch, chunk):
    monkeypatch.setattr(scanning, "CHUNK", chunk)
    content = f'{{"n":{" " * chunk}1.25e+10, "data": {SAVED_AS["numbers.json"]}}}'
    assert read(content, "a.json").tasks == TASKS


@pytest.mark.parametrize("suffix", ["csv", "json", "jsonl", "xlsx"])
def test_a_reader_holds_only_a_small_part_of_a_file(tmp_path, suffix):
    rows = [[f"{number} {'x' * 20_000}", "y"] for number in range(800)]
    records = [dict(zip(GRID[0], row, strict=True)) for row in rows]
    write = {
        "csv": lambda: delimited([GRID[0], *rows]).encode(),
        "json": lambda: json.dumps({"data": records}).encode(),
        "jsonl": lambda: "\n".join(map(json.dumps, records)).encode(),
        "xlsx": lambda: workbook(A=[GRID[0], *rows]),
    }
    (path := Path(tmp_path, f"a.{suffix}")).write_bytes(write[suffix]())
    tracemalloc.start()
    count = sum(1 for _ in readers.rows(Source(path, Tasks())))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert count == len(rows) and peak < 800 * 20_000 / 4
