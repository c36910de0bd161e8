"""Facts, the walks over them, and what counts as a repeat."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from environments.manifest import Manifest, Tasks, Verifier
from environments.tables.sources import BadTable
from workshop.growing import facts, leads, repeats
from workshop.growing.facts import Fact
from workshop.growing.walks import Graph

KNOWN = [Fact("Émile", "author", "Rousseau"), Fact("Rousseau", "born in", "Geneva")]
NAMES = st.sampled_from("abcde")


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", "Books\n\nSubject;Predicate;Object\nÉmile;author;Rousseau\n{}".encode("cp1252")),
        (
            "a.tsv",
            "\ufeffsubject\trelation\tobject\r\nE\u0301mile \tauthor\tRousseau\r\n{}".encode(),
        ),
    ],
)
def test_facts_are_read_as_a_spreadsheet_saves_them(tmp_path, name, content):
    last = (b";" if name == "a.csv" else b"\t").join([b"Rousseau", b"born  in", b"Geneva\0\n"])
    (path := tmp_path / name).write_bytes(content.replace(b"{}", last * 2))
    assert facts.read(path) == KNOWN


@pytest.mark.parametrize(
    ("name", "content", "said"),
    [
        ("a.csv", "Emma,author,Austen\nAusten,born in,Steventon\n", "no column 'subject'"),
        ("a.csv", "subject,relation,object\nEmma,author,\n", "Row 2: its object is empty"),
        ("a.csv", "subject,relation,object\n", "no rows"),
        ("a.jsonl", '{"subject": "a", "relation": "b", "object": ["c"]}', "is not text"),
    ],
)
def test_a_table_that_holds_no_facts_says_where(tmp_path, name, content, said):
    (path := tmp_path / name).write_text(content)
    with pytest.raises(BadTable, match=said):
        facts.read(path)


@given(
    st.lists(st.builds(Fact, NAMES, st.sampled_from("xy"), NAMES), unique=True), st.integers(1, 3)
)
def test_following_a_walks_relations_from_its_start_reaches_its_answer_alone(known, hops):
    graph = Graph(known)
    walks = graph.walks(hops, 100)
    assert len(set(walks)) == len(walks)
    for walk in walks:
        reached = {walk[0].subject}
        for step in walk:
            reached = {
                f.object for f in known if f.subject in reached and f.relation == step.relation
            }
        assert reached == {walk[-1].object}
        assert len({walk[0].subject, *(step.object for step in walk)}) == hops + 1
        assert set(walk) <= set(graph.evidence(walk))


def test_a_name_in_another_case_or_width_is_the_same():
    assert Graph([KNOWN[0], Fact("\uff32OUSSEAU", "born in", "Geneva")]).walks(2, 10)


def test_a_table_with_a_context_column_gets_the_facts_there():
    manifest = Manifest(tasks=Tasks(prompt="q", answer="a", context=["passage"]))
    (walk,) = (graph := Graph(KNOWN)).walks(2, 10)
    lead = leads.from_walk(manifest, graph, walk)
    assert "Rousseau | born in | Geneva" in lead.cells["passage"]
    assert (lead.cells["a"], lead.evidence) == ("Geneva", "")


def test_a_new_task_keeps_what_is_shown_and_the_bare_answer_but_no_other_column():
    tasks = Tasks(prompt="q", answer="a", context=["passage"])
    row = {"passage": "Six hens.", "q": "Legs?", "a": "6 * 2 = 12\n#### 12", "hint": "Twice."}
    (lead,) = leads.from_answers(Manifest(tasks=tasks, verifier=Verifier("numeric")), {"t/0": row})
    assert lead.cells == {"passage": "Six hens.", "a": "12"} and "Twice" not in str(lead)


@pytest.mark.parametrize(
    ("question", "answer", "place"),
    [
        ("WHAT is 7+2", "any", "train/0"),
        ("What is 7 - 2?", "5", None),
        ("What is 6 + 3?", "9", None),
        ("So what is 7 + 2?", "9", "train/0"),
        ("Which city is the capital of Peru?", "LIMA", "test/0"),
        ("What is the capital of Chile?", "Santiago", None),
        ("日本の首都はどこですか", "東京", "test/1"),
    ],
)
def test_a_repeat_has_the_same_words_or_similar_ones_and_the_same_answer(question, answer, place):
    index = repeats.Index()
    index.add("train/0", "What is 7 + 2?", "9", "", False)
    index.add("test/0", "What is the capital of Peru?", "Lima", "", True)
    index.add("test/1", "日本の首都はどこ", "東京", "", True)
    assert getattr(index.like(question, answer, ""), "place", None) == place
