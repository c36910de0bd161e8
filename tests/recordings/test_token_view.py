"""What the token view says of each token, and where it finds that encoding would differ."""

import dataclasses
import html
import re

import pytest
from django.utils import timezone
from hypothesis import given
from hypothesis import strategies as st
from tokenizers import Tokenizer, decoders, models, normalizers

from recordings import images, storing
from recordings.tree import Shown
from recordings.viewing import drift, pages, spelling
from recordings.viewing.spelling import Vocabulary
from tests import rows
from tests.recordings import stored
from tests.recordings.vocabulary import END, SIZE, TOKENIZER, encode, letter_by_letter, spell

WORDS = Vocabulary(TOKENIZER)
PIECES = ["hello", " the", " ", "\n", "\n\n", "東", "🙂", "é", "<|im_end|>", "<think>", "hel", "lo"]


def shown(user, recording, **query):
    response = rows.browser(user).get(f"/recordings/{recording.id}/", query)
    assert response.status_code == 200
    return response.text


def runs(page):
    """Each one's kind and ids."""
    parts = re.split(r'<div class="run (\w+)">', page)[1:]
    ids = (list(map(int, re.findall(r'data-id="(\d+)"', part))) for part in parts[1::2])
    return list(zip(parts[::2], ids, strict=True))


@given(st.lists(st.sampled_from(PIECES).map(encode) | st.integers(0, SIZE).map(lambda id: [id])))
def test_the_places_found_are_all_that_encoding_again_changes(parts):
    ids = [token for part in parts for token in part]
    patched = list(ids)
    for start, end, again in reversed(drift.find(WORDS, ids)):
        assert ids[start:end] != again
        patched[start:end] = again
    assert patched == encode(spell(ids))


def test_each_place_is_as_narrow_as_its_cause():
    plain, half = encode(" the 東 city "), encode("東")[:1]
    ids = [*letter_by_letter("hello"), *plain, *half, *encode("!"), END, *encode("\n") * 2]
    at = 5 + len(plain)
    assert drift.find(WORDS, ids) == [
        (0, 5, encode("hello")),
        (at, at + 1, encode("\ufffd")),
        (at + 3, at + 5, encode("\n\n")),
    ]


def test_a_sentencepiece_tokenizer_that_normalises_is_read_too():
    pieces = ["▁", "a", "▁a", "e", "\u0301", "é", "<0xE6>", "<0x9D>", "<0xB1>"]
    numbered = {piece: at for at, piece in enumerate(pieces)}
    backend = Tokenizer(models.BPE(numbered, [("▁", "a")], byte_fallback=True))
    backend.normalizer = normalizers.Sequence([normalizers.NFC(), normalizers.Replace(" ", "▁")])
    backend.decoder = decoders.Sequence([decoders.Replace("▁", " "), decoders.ByteFallback()])
    vocabulary, ids = Vocabulary(backend), [1, 2, 6, 7, 8, 3, 4, 2, 2, 0, 1]
    assert b"".join(map(vocabulary.bytes_of, ids)).decode() == backend.decode(ids)
    assert drift.find(vocabulary, ids) == [(5, 7, [5]), (9, 11, [2])]


@pytest.mark.parametrize(
    ("piece", "text"),
    [
        (b" a\n\t", "·a↵⇥"),
        (b"\x9d\xb1x\xe6", "⟨9D⟩⟨B1⟩x⟨E6⟩"),
        ("\u202e\u00a0\0\r".encode(), "⟨U+202E⟩⟨U+00A0⟩⟨U+0000⟩⟨CR⟩"),
    ],
)
def test_what_cannot_be_seen_gets_a_name(piece, text):
    assert spelling.as_text(piece) == text


def test_a_fork_shows_what_it_trains_what_it_shares_and_where_it_leaves(team):
    hi, hello, then = encode("Hi"), encode("hello"), encode("Then?")
    forked = "Or?", "in city", (1, len(hi + hello) + 2), [(0, "v1"), (1, "v2")]
    made = stored.recording(team.writer, turns=[("Hi", "hello"), ("Then?", "Oslo"), forked])
    first, second = (shown(team.writer, made, sequence=number) for number in (0, 1))

    begun = [("prompt", hi), ("trained", hello), ("prompt", then[:2]), ("prompt", then[2:])]
    assert runs(first) == [*begun, ("trained", encode("Oslo"))]
    assert "Sequence 1</a> leaves here: edit" in first
    assert runs(second) == [
        *[("prompt", hi), ("elsewhere", hello), ("prompt", then[:2]), ("prompt", encode("Or?"))],
        *[("trained", encode("in")), ("trained", encode(" city"))],
    ]
    assert re.findall(r"weights (\w+)", second) == ["v1", "v1", "v2"]
    shades = re.findall(r'data-logprob="(.*?)" class="shade-(\d)"', second)
    assert shades == [("-0.25", "1"), ("-0.25", "1"), ("-0.5", "1"), ("-0.75", "2")]
    assert "leaves 0 at token 5" in second
    assert "would give the same ids" in second


def test_an_image_stands_beside_its_own_tokens(team):
    made, image = stored.recording(team.writer, turns=()), stored.IMAGE
    images.keep(made.id, [image])
    call = stored.node([], [1, 2, 2, 3], [4])
    storing.append(made.id, dataclasses.replace(call, shown=(Shown(image.sha256, 1, 3),)))
    page = shown(team.writer, made)

    assert [ids for _, ids in runs(page)] == [[1], [2, 2], [3], [4]]
    (address,) = re.findall(r'image<img src="(.*?)"', page)
    fetched = rows.browser(team.writer).get(address, headers={"Accept": "image/*,*/*;q=0.8"})
    assert fetched.getvalue() == image.content


def test_what_a_model_wrote_stays_text(team):
    said = [*letter_by_letter('<script>"hello'), *encode(" 東\n"), SIZE]
    page = shown(team.writer, stored.recording(team.writer, turns=[("Hi", said)]))
    tokens = "".join(re.findall(r"<span data-id[^>]*>(.*?)</span>", page, re.S))
    assert html.unescape(re.sub("</?small>", "", tokens)) == 'Hi<script>"hello·E69DB1東↵\nnone'
    assert "<script>" not in tokens
    assert "other ids in 2 places" in page


def test_pages_of_tokens_and_of_sequences_leave_nothing_out(team, monkeypatch):
    monkeypatch.setattr(pages, "TOKENS_A_PAGE", 8)
    monkeypatch.setattr(pages, "SEQUENCES_A_PAGE", 2)
    ids = list(range(20))
    made = stored.recording(team.writer, turns=[(ids[:5], ids[5:]), *[([], "in", (0, 5))] * 4])
    parts = [shown(team.writer, made, at=at) for at in (7, 8, 10**30)]
    assert [id for part in parts for _, some in runs(part) for id in some] == ids
    assert 'rel="next" href="?at=16"' in parts[1]
    family = shown(team.writer, made, sequence=3).partition('aria-label="Sequences"')[2]
    assert re.findall(r"sequence=(\d)", family.partition("</nav>")[0]) == ["1", "2", "3", "4"]
    for query, status in ({"sequence": 5}, 404), ({"sequence": -1}, 422), ({"at": "x"}, 422):
        assert rows.browser(team.writer).get(f"/recordings/{made.id}/", query).status_code == status


def test_an_episode_offers_its_tokens_only_to_those_who_may_see_them(team):
    episode = rows.episode(team.writer, rows.release(team.writer), **rows.FAILED)
    first, second = (
        stored.recording(team.writer, episode, [("Hi", text)], "writer/mine")
        for text in ("hello", "city")
    )
    writer, reader, path = rows.browser(team.writer), rows.browser(team.reader), episode.id
    steps, tokens = f"/episodes/{path}/", f"/episodes/{path}/tokens/"

    assert tokens in writer.get(steps).text
    assert "not a reward of zero" in writer.get(tokens).text
    assert runs(writer.get(tokens).text)[1][1] == encode("hello")
    assert runs(writer.get(tokens, {"recording": second.id}).text)[1][1] == encode("city")
    assert str(first.id) in writer.get("/recordings/").text
    assert tokens not in reader.get(steps).text
    assert reader.get(tokens).status_code == 404
    assert "rollyard record MODEL" in reader.get("/recordings/").text


def test_a_recording_without_tokens_says_why(team):
    waiting = stored.recording(team.writer, turns=())
    assert f"/recordings/{waiting.id}/v1" in shown(team.writer, waiting)
    expired = shown(team.writer, stored.recording(team.writer, expired_at=timezone.now()))
    assert ("have expired" in expired, runs(expired)) == (True, [])
