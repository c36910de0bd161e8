import math
import random
import string

import numpy as np
import pytest
from scipy import sparse
from sklearn.feature_extraction.text import TfidfVectorizer

from tests.training.features.samples import topology
from training.curriculum.features import graph, tfidf
from training.curriculum.features.materials import Check, Material


def similarities(*materials):
    return [sparse.csr_array(each @ each.T).toarray() for each in graph.vectors(materials)]


def near(expected):
    return pytest.approx(expected, abs=1e-5)


def test_two_instructions_worked_by_hand():
    # A term that both have weighs 1, and one that only one has weighs this.
    rare = 1 + math.log(3 / 2)
    # "aa" is shared; "bb" and "aa bb" are not.
    words = 1 / (1 + 2 * rare**2)
    # " aa", "aa " and " aa " are shared, and as many are not.
    pieces = 3 / (3 + 3 * rare**2)
    concrete, _ = similarities(Material("aa bb"), Material("AA cc"))
    expected = ((0.35 + 0.20) * words + 0.10 * pieces) / 0.65
    assert concrete == near(np.array([[1, expected], [expected, 1]]))


def test_each_view_has_its_weight():
    def task(instruction, description, code, state):
        return Material(instruction, [Check(description, code)], state, topology=topology())

    def shared(*others):
        return similarities(task("aaa", "bbb", "ccc ?", "ddd"), task(*others))[0][0, 1]

    # One word of three is shared by the fifth view, which has two pairs as well.
    fifth = 0.16 / (1 + 4 * (1 + math.log(3 / 2)) ** 2)
    assert shared("www", "xxx", "yyy ?", "zzz") == near(0.20)
    assert shared("www", "xxx", "ccc ?", "zzz") == near(0.20 + 0.12)
    assert shared("www", "xxx", "yyy ?", "ddd") == near(0.20 + fifth)
    assert shared("www", "bbb", "yyy ?", "zzz") == near(0.20 + 0.16 + fifth)
    assert shared("aaa", "xxx", "yyy ?", "zzz") == near(0.20 + 0.28 + 0.08 + fifth)


def test_the_sixth_view_needs_a_record_for_every_task():
    described = [Material(text, topology=topology()) for text in ("aaa", "bbb")]
    assert similarities(*described)[0][0, 1] == near(0.25 / 0.90)
    assert similarities(*described, Material("ccc"))[0][0, 1] == 0


@pytest.mark.parametrize(
    ("kind", "terms"),
    [
        (tfidf.Words, {"ngram_range": (1, 2)}),
        (tfidf.Pieces, {"analyzer": "char_wb", "ngram_range": (3, 5)}),
    ],
)
def test_a_view_equals_scikit_learns(kind, terms):
    chance, words = random.Random(0), ["a", "to", "ship", "shipped", "it,", "übel", "订单", "\n"]
    texts = [" ".join(chance.choices(words, k=chance.randrange(6))) for _ in range(200)]
    expected = TfidfVectorizer(sublinear_tf=True, **terms).fit_transform(texts)
    assert kind(texts).of(texts).toarray() == near(expected.toarray())


def test_only_the_commonest_terms_are_kept_and_copies_count(monkeypatch):
    monkeypatch.setattr(tfidf, "MOST_TERMS", 1)
    view = tfidf.Words(["aa aa", "bb", "bb", "bb"])
    assert view.of(["aa", "bb", "cc"]).toarray().tolist() == [[0], [1], [0]]


@pytest.fixture
def small_pools_are_large(monkeypatch):
    monkeypatch.setattr(graph, "LARGEST_EXACT", 1)


def on_topics(count):
    """Each has words of one topic in 30, and some of any."""
    chance = random.Random(0)
    words = ["".join(chance.choices(string.ascii_lowercase, k=6)) for _ in range(600)]
    texts = (
        chance.choices(words[n % 30 :: 30], k=30) + chance.choices(words, k=5) for n in range(count)
    )
    return [Material(" ".join(text)) for text in texts]


def test_a_large_pool_gets_short_vectors_with_nearly_the_same_products(monkeypatch):
    materials = [*on_topics(600), Material(""), *on_topics(1)]
    exact = similarities(*materials)
    monkeypatch.setattr(graph, "LARGEST_EXACT", 500)
    monkeypatch.setattr(graph, "ROWS_AT_ONCE", 200)
    concrete, abstract = graph.vectors(materials)
    assert (concrete.shape, abstract.shape) == ((602, 256), (602, 64))
    assert (concrete[0] == concrete[-1]).all() and not concrete[-2].any()
    for sketched, whole in zip((concrete, abstract), exact, strict=True):
        assert np.abs(sketched @ sketched.T - whole).mean() < 0.05
    nearest = (concrete[:600] @ concrete[:600].T - np.eye(600)).argmax(axis=1)
    assert (nearest % 30 == np.arange(600) % 30).mean() > 0.98


@pytest.mark.parametrize(("text", "alike"), [("", 0), ("Same.", 1)])
def test_a_large_pool_may_be_all_one_text(small_pools_are_large, text, alike):
    concrete, abstract = similarities(*[Material(text)] * 3)
    assert (concrete, abstract) == (near(np.full((3, 3), alike)), near(np.ones((3, 3))))


def test_work_on_a_large_pool_can_be_stopped(small_pools_are_large):
    with pytest.raises(ZeroDivisionError):
        graph.vectors(on_topics(3), lambda: 1 / 0)


def test_a_record_gives_its_categories_in_order():
    assert list(topology().tokens()) == [
        *("family_lookup", "prerequisites_0", "gated_0"),
        *("family_update", "prerequisites_1", "gated_1"),
        *("type_id_resolution", "source_unique_lookup", "reachability_direct"),
        *("outcome_explicit_result", "recovery_retryable", "reward_shared_gate", "conflict_order"),
        *("operations_2", "gates_1", "reward_groups_1", "branches_1"),
    ]


def test_the_abstract_view_ignores_names_and_keeps_counts():
    _, abstract = similarities(
        Material("Refund it.", topology=topology(description="Find the order.")),
        Material("Move it.", topology=topology(description="Find the visit.")),
        Material("Refund it.", topology=topology(branches=[["a"], ["b"]])),
    )
    assert abstract[0, 1] == near(1)
    assert abstract[0, 2] < 0.99


def test_tasks_that_differ_only_in_values_are_the_same():
    texts = "Refund ORD-1 by 2026-01-02.", "Refund ORD-22 by 2027-03-04.", "Book a room."
    concrete, _ = similarities(*map(Material, texts))
    assert concrete[0] == near([1, 1, 0])


@pytest.mark.parametrize(
    "texts",
    [
        ("请把这个订单退款给客户", "请把这个订单退款给商家", "预订明天的会议室"),
        ("Верните деньги клиенту", "Верните деньги продавцу", "Забронируйте зал"),
    ],
)
def test_other_scripts_have_neighbours_too(texts):
    concrete, _ = similarities(*map(Material, texts))
    assert concrete[0, 1] > concrete[0, 2] + 0.05


@pytest.mark.parametrize(
    ("texts", "expected"),
    [
        (["Alone."], [[1]]),
        (["Same.", "Same."], [[1, 1], [1, 1]]),
        (["", " \n"], [[0, 0], [0, 0]]),
        (["", "Words."], [[0, 0], [0, 1]]),
        (["?", "?"], [[1, 1], [1, 1]]),
    ],
)
def test_degenerate_pools(texts, expected):
    concrete, abstract = similarities(*map(Material, texts))
    assert concrete == near(np.array(expected))
    assert abstract.diagonal() == near(1)
