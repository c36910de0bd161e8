"""A call that does not go on from an earlier one begins another sequence, and says why."""

import pytest

from tests.recordings.recorded import WEATHER, trained, user
from tests.recordings.vocabulary import END, encode, letter_by_letter, spell

SYSTEM = {"role": "system", "content": "Be brief."}


@pytest.fixture
def talk(recording, model):
    """Three turns, with replies 0 to 2. The model goes on counting."""
    model.says(*(f"Reply {number}" for number in range(9)))
    messages = [SYSTEM]
    for text in "One", "Two", "Three":
        messages.append(user(text))
        messages.append(recording.chat(*messages))
    return messages


def changed(messages, at, text):
    return [*messages[:at], messages[at] | {"content": text}, *messages[at + 1 :]]


DEPARTURES = {
    "last sent again": ("retry", lambda talk: talk[:-1]),
    "first sent again": ("retry", lambda talk: talk[:2]),
    "question reworded": ("edit", lambda talk: changed(talk, 5, "Drei")[:-1]),
    "old question reworded": ("edit", lambda talk: [*changed(talk, 1, "Eins"), user("Four")]),
    "reply corrected": ("edit", lambda talk: [*changed(talk, 6, "Better"), user("Four")]),
    "system changed": ("edit", lambda talk: [*changed(talk, 0, "It is noon."), user("Four")]),
    "summarised": ("compaction", lambda talk: [SYSTEM, user("So far: 1 to 3.")]),
    "window slid": ("compaction", lambda talk: [SYSTEM, *talk[3:], user("Four")]),
    "middle summarised": (
        "compaction",
        lambda talk: [*talk[:2], user("Then: 2."), *talk[5:], user("Four")],
    ),
    "helper started": ("subagent", lambda talk: [SYSTEM | {"content": "Search."}, user("Cats")]),
}


@pytest.mark.parametrize(("reason", "depart"), DEPARTURES.values(), ids=DEPARTURES)
def test_a_fork_says_why(recording, talk, reason, depart):
    recording.chat(*depart(talk))

    first, second = recording.sequences()
    assert (first["fork"], second["fork"]["reason"], second["fork"]["call"]) == (None, reason, 3)
    assert trained(second) == "Reply 3<|im_end|>"
    at = second["fork"]["at"]
    assert first["token_ids"][:at] == second["token_ids"][:at]


def test_other_tools_are_a_fork(recording, talk):
    recording.chat(*talk, user("Four"), tools=[WEATHER])
    assert recording.sequences()[1]["fork"]["reason"] == "tools"


def test_what_forks_share_is_trained_once_and_stored_once(recording, talk, model):
    before = recording.read()["stored_tokens"]
    retried = recording.chat(*talk[:-1])
    assert recording.read()["stored_tokens"] == before + len(model.exchanges[-1].ids)
    recording.chat(*talk[:-1], retried, user("Four"))

    first, second = recording.sequences()
    assert trained(first) == "Reply 0<|im_end|>Reply 1<|im_end|>Reply 2<|im_end|>"
    assert trained(second) == "Reply 3<|im_end|>Reply 4<|im_end|>"
    calls = [(call["number"], call["trained"]) for call in second["calls"]]
    assert calls == [(0, False), (1, False), (3, True), (4, True)]


def test_the_main_agent_goes_on_after_its_helper(recording, talk):
    recording.chat(user("Cats"))
    recording.chat(*talk, user("Four"))
    numbers = [[call["number"] for call in each["calls"]] for each in recording.sequences()]
    assert numbers == [[0, 1, 2, 4], [3]]


def test_turns_before_an_edit_keep_their_sampled_ids(recording, model):
    drifting = [*letter_by_letter("hello"), END]
    model.says(drifting, "Two", "Three")
    messages = [user("One"), recording.chat(user("One")), user("Two")]
    reply = recording.chat(*messages)
    recording.chat(*messages, reply | {"content": "Corrected"}, user("Three"))

    first, *_, last = model.exchanges
    assert last.prompt[: len(first.prompt) + len(drifting)] == first.prompt + drifting
    assert "assistant\nCorrected<|im_end|>\n<|im_start|>user\nThree" in spell(last.prompt)


def test_like_agents_that_were_given_the_same_words_each_keep_a_sequence(recording, model):
    spellings = encode("hello"), letter_by_letter("hello")
    model.says(*([*ids, END] for ids in spellings), "Bye", "Bye")
    replies = [recording.chat(user("Hi")) for _ in spellings]
    for reply in replies:
        recording.chat(user("Hi"), reply, user("Go on"))
    assert [len(each["calls"]) for each in recording.sequences()] == [2, 2]


def test_storage_grows_with_the_tokens_added(recording, model, hub):
    messages = []
    for turn in range(20):
        messages.append(user(f"Question {turn}"))
        messages.append(recording.chat(*messages))

    total = len(model.exchanges[-1].prompt + model.exchanges[-1].ids)
    assert recording.read()["stored_tokens"] == total
    sizes = hub.query(
        "SELECT length(added) + length(sampled), length(marks) FROM recordings_call "
        "WHERE replace(CAST(recording_id AS TEXT), '-', '') = ?",
        recording.id.replace("-", ""),
    )
    assert sum(ids for ids, _ in sizes) == 4 * total
    assert len({marks for _, marks in sizes}) == 1
