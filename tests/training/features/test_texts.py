import pytest

from training.curriculum.features import digests, outlines, syntax
from training.curriculum.features.masking import mask
from training.curriculum.features.materials import Check, Material, Tool


@pytest.mark.parametrize(
    ("text", "masked"),
    [
        ("Key 123E4567-e89b-12d3-a456-426614174000.", "key _uuid_ ."),
        ("By 2026-01-31, or 2026-02-01T09", "by _date_ , or _date_ _id_"),
        ("Ship ORD-17 and a_1", "ship _id_ and _id_"),
        ("Pay 12.50 for 3", "pay _number_ for _number_"),
        ("From 10-20", "from _number_ - _number_"),
        ("x1 is short, and order_id has no digit", "x1 is short, and order_id has no digit"),
        ("把订单A123的数量改为5个", "把订单 _id_ 的数量改为 _number_ 个"),
        ("", ""),
    ],
)
def test_values_are_masked(text, masked):
    assert mask(text).split() == masked.split()


def test_a_checker_is_walked_depth_first():
    assert syntax.tokens("len(s.get('due date')) >= 2").split() == [
        *("node_Module", "node_Expr", "node_Compare", "compare_GtE"),
        *("node_Call", "call_len", "node_Name", "node_Load"),
        *("node_Call", "call_get", "key_due_date", "node_Attribute", "node_Name", "node_Load"),
        *("node_Load", "node_Constant", "text_due", "text_date"),
        *("node_GtE", "node_Constant"),
    ]


def test_a_string_gives_its_first_eight_words_unless_it_is_long():
    def said(text):
        return [t[5:] for t in syntax.tokens(repr(text)).split() if t.startswith("text_")]

    assert said("A bb ORD-1 dd ee ff gg hh ninth") == ["bb", "_id_", "dd", "ee", "ff", "gg", "hh"]
    assert len(said("word " * 20)) == 8
    assert said("word " * 20 + "s") == []


@pytest.mark.parametrize("code", ["if [ -f x ]; then", "\0", "(" * 5000, "1" + "+1" * 30_000])
def test_code_that_does_not_parse_stays_as_it_is(code):
    assert syntax.tokens(code) == code


def test_a_digest_holds_the_shape_and_the_records_that_the_task_mentions():
    orders = {f"O{n}": {"item": "cup", "status": "paid"} for n in range(9)}
    orders["O9"] = {"item": "teapot 7", "status": "lost", "note": "the end"}
    state = {"today": "2026-01-01", "orders": orders, "log": []}
    assert digests.digest(state, "Find the teapot").splitlines() == [
        "log size_zero",
        "orders size_two item status note status paid status lost "
        '{"item": "teapot  _number_ ", "status": "lost", "note": "the end"}',
        "today",
    ]


def test_a_digest_is_bounded():
    record = {f"type{n}": "same" for n in range(50)}
    records = [record | {"name": f"cup {'x' * n}"} for n in range(80)]
    text = digests.digest({"all": records}, "cup")
    shape = text[: text.index("{")].split()
    assert (shape[1], len(shape), text.count("{")) == ("size_ten", 2 + 40 + 2 * 30, 3)


def test_an_outline_has_categories_and_no_names():
    def outline(thing):
        material = Material(
            f"Find the {thing}, then cancel it.",
            [Check("", f"{thing} > 1", True), Check("", "", False)],
            tools=[Tool(f"get_{thing}"), Tool(f"listAll{thing}"), Tool("frob")],
        )
        return " ".join(outlines.tokens(material)).split()

    assert outline("order") == outline("visit")
    assert outline("order")[:2] == ["asks_lookup", "asks_transition"]
    expected = {"offers_lookup_2", "offers_other_1", "checks_2", "compare_Gt", "true_at_reset_2"}
    assert expected <= set(outline("order"))
