import copy

import pytest

from episodes.shapes import Action, Call, Message, TextBlock, Transition
from training.curriculum.identifiers import entities, exemptions, moves, suspects
from training.curriculum.identifiers.entities import Key
from training.curriculum.identifiers.suspects import Effect, Move

SHOP = {
    "users": {"U1": {"user_id": "U1", "name": "Ada Byron"}, "U2": {"user_id": "U2", "name": "Bo"}},
    "orders": {"O7": {"id": "O7", "paid": False}},
    "seats": {"U1_O7": {"seat_id": "U1_O7"}},
    "calls": 0,
}


class Rollout:
    """Calls on the shop, with the states that they lead to."""

    def __init__(self, prompt="Go."):
        self.prompt, self.state, self.moves, self.effects = prompt, SHOP, [], []

    def do(self, move, change=lambda state: None):
        before, self.state = self.state, copy.deepcopy(self.state)
        change(self.state)
        self.moves.append(move)
        self.effects.append(Effect.between(before, self.state))
        return self

    def read(self, answer, succeeded=True, **input):
        return self.do(Move("find", input, answer, succeeded, sounds_like_reading=True))

    def pay(self, answer="Paid.", succeeded=True, **input):
        mark = len(self.moves)
        move = Move("pay", input, answer, succeeded)
        return self.do(move, lambda state: state["orders"]["O7"].update(paid=[mark]))

    def add(self, new, name, **input):
        user = {new: {"user_id": new, "name": name}}
        move = Move("add", {"name": name, **input}, f"Added {new}.")
        return self.do(move, lambda state: state["users"].update(user))

    @property
    def found(self):
        return list(suspects.find(self.prompt, entities.find(SHOP), self.moves, self.effects))

    @property
    def screened(self):
        return suspects.deserves_replay(self.prompt, entities.find(SHOP), self.moves)


def test_a_replay_may_remove_a_record_that_the_first_opening_lacked():
    emptied = Effect(changed=True, removed=frozenset({Key("orders", "drawn-anew")}))
    assert not list(suspects.find("Go.", entities.find(SHOP), [Move("clear", {})], [emptied]))


def test_an_entity_is_held_under_one_of_its_own_ids():
    state = {
        "a": {"1": {"id": 1}, "2": {"id": 3}, "x": {"name": "x"}, "4": "4"},
        "db": {"b": {"EU": {"region_code": "EU"}}, "deeper": {"c": {"k": {"id": "k"}}}},
        "listed": [{"id": "l"}],
        "flags": {"True": {"id": True}},
    }
    assert list(entities.find(state)) == [Key("a", "1"), Key("db.b", "EU")]


def test_id_arguments_go_by_their_names():
    given = {"id": 1, "user_ids": ["a"], "lines": [{"item_code": "c"}], "row_uuid": "d"}
    assert entities.passed(given | {"paid": "e", "valid": "f", "x_id": None}) == {*"1acd"}
    swapped = entities.with_ids(given | {"note": "a"}, {"1": "2", "a": "b"})
    assert swapped == given | {"id": 2, "user_ids": ["b"], "note": "a"}


@pytest.mark.parametrize(
    ("text", "stands"),
    [("Pay O7.", True), ("付款O7吧", True), (r'"a\nO7"', True), ("O77 XO7 O7-1 O7_b", False)],
)
def test_an_id_must_be_a_whole_token(text, stands):
    assert entities.stands_in("O7", text) is stands


@pytest.mark.parametrize(
    "rollout",
    [
        Rollout().pay(order_id="O7"),
        Rollout("Pay O77.").pay(order_ids=["O7"]),
        Rollout().read("O7 is unpaid.", order_id="O7").pay(order_id="O7"),
        Rollout().read("No. Try O7.", succeeded=False).pay(order_id="O7"),
        Rollout().pay("Paid O7.").pay(order_id="O7"),
    ],
    ids=["unseen", "part of another", "echoed", "from a failure", "from a write"],
)
def test_an_id_that_the_agent_was_not_given_is_a_guess(rollout):
    assert rollout.screened
    assert rollout.found == [(len(rollout.moves) - 1, "guess", "O7")]


@pytest.mark.parametrize(
    "rollout",
    [
        Rollout("Pay O7.").pay(order_id="O7"),
        Rollout().read("[O7]").pay(order_id="O7"),
        Rollout().read("O7", order_id="O7").read("[O7]").pay(order_id="O7"),
        Rollout().do(Move("", {}, told="It is O7.")).pay(order_id="O7"),
        Rollout().add("U3", "Cy").pay(user_id="U3"),
        Rollout().pay(succeeded=False, order_id="O7"),
        Rollout().read("Unpaid.", order_id="O7"),
        Rollout().pay(order_id="O8"),
    ],
    ids=["prompt", "read", "read at last", "told", "own", "failed", "only read", "absent"],
)
def test_these_are_not_even_replayed(rollout):
    assert (rollout.screened, rollout.found) == (False, [])


def test_a_read_that_is_counted_still_teaches():
    counted = Rollout().do(Move("peruse", {}, "[O7]"), lambda state: state.update(calls=1))
    assert counted.pay(order_id="O7").screened
    assert counted.found == []


def test_a_call_that_changes_nothing_is_no_suspect():
    rollout = Rollout().do(Move("ponder", {"order_id": "O7"}))
    assert (rollout.screened, rollout.found) == (True, [])


def test_the_repeats_of_a_guess_are_dropped_alone_and_then_together():
    again = Move("pay", {"order_id": "O7"})
    found = Rollout().pay(order_id="O7").do(again).read("[O7]").do(again).found
    assert [[each.move for each in trial] for trial in suspects.to_drop(found)] == [
        [0],
        [1],
        [0, 1],
    ]


def test_an_id_that_joins_the_prompts_is_exempt():
    assert Rollout("Seat U1 for O7.").pay(seat_id="U1_O7").found == []
    assert Rollout("Seat U1.").pay(seat_id="U1_O7").found == [(0, "guess", "U1_O7")]


@pytest.mark.parametrize(
    ("id", "is_joined"),
    [
        ("A1:b2", True),
        ("a1-ada", True),
        ("a1b2c3d4e5f6g7h8", True),
        ("a1b2c3d4e5f6g7h8i9", False),
        ("A-1", False),
        ("a1a1", False),
        ("a1b2x", False),
        ("a1with", False),
    ],
)
def test_two_to_eight_distinct_ids_may_be_joined(id, is_joined):
    prompt = "Ada with a1 b2 c3 d4 e5 f6 g7 h8 i9"
    assert exemptions.is_joined(id, prompt, {"ada"}) is is_joined


def test_a_second_record_of_a_name_is_suspect():
    rollout = Rollout("Bill Ada Byron.").add("U3", "ada  BYRON").pay(user_id="U3")
    assert (rollout.screened, rollout.found) == (True, [(0, "duplicate", "U3")])
    assert not Rollout().add("U3", "Ada Byron").screened  # Nothing uses it.
    assert Rollout("Add her as U3.").add("U3", "Ada Byron").found == []


def test_a_name_is_free_in_another_collection_and_once_its_holder_has_gone():
    order = {"O8": {"id": "O8", "title": "Bo"}}
    assert Rollout().do(Move("order", {}), lambda s: s["orders"].update(order)).found == []
    gone = Rollout().do(Move("drop", {}), lambda state: state["users"].pop("U2"))
    assert gone.add("U3", "Bo").found == []


@pytest.mark.parametrize(
    ("prompt", "is_exempt"),
    [
        ("Create a new user named Ada Byron.", True),
        ("Do not wait. Add another 'Ada Byron'.", True),
        ("Create a new user whose name is Ada Byron.", True),
        ("Create a new user whose full name is Ada Byron.", False),
        ("Do not create a new user named Ada Byron.", False),
        ("Don't ever add another Ada Byron.", False),
        ("Create a user named Ada Byron.", False),
        ("Create a new user named Ada Byronson.", False),
    ],
)
def test_a_prompt_may_ask_for_another(prompt, is_exempt):
    assert (Rollout(prompt).add("U3", "Ada Byron").found == []) is is_exempt


def test_a_look_alike_id_is_told_apart_from_a_duplicate():
    rollout = Rollout().add("u-1", "Ada Byron", user_id="u-1")
    assert (rollout.screened, rollout.found) == (True, [(0, "look-alike", "u-1")])


def test_a_call_is_dropped_with_the_changes_that_depend_on_it():
    rollout = Rollout().add("U3", "Bo").add("U4", "Cy", boss_id="U3").read("Cy", user_id="U4")
    rollout.pay(user_id="U4").pay(user_id="U1")
    assert suspects.dropped_with({0}, rollout.moves, rollout.effects) == {0, 1, 3}


@pytest.mark.parametrize(
    ("answer", "succeeded"),
    [
        ("{'success': True, 'data': {'status': 'failed', 'error': 'x'}}", True),
        ('{"error": null, "id": 1}', True),
        ("{'success': False, 'error': 'No.'}", False),
        ("Error: no such order.", False),
    ],
)
def test_a_step_gives_a_move_for_each_call_that_ran(answer, succeeded):
    calls = [Call("get_order", {}), Call("pay", {}), Call("note", {}, answer="Noted.")]
    errors = None, "unavailable", None
    messages = [Message("tool", [TextBlock(answer)], error=error) for error in errors]
    step = Transition(0, Action(None, calls), messages, None, None, "running")
    assert list(moves.of(step)) == [Move("get_order", {}, answer, succeeded, True)]
