import pytest

from tests.formats.conformance import PACKAGES, Conformance, play, python_of, run_peer, text_of
from tests.formats.manifests import package

HANOI = ["[A C]", "[A B]", "[C B]", "[A C]", "[B A]", "[B C]", "[A C]"]
KNOWN = {
    "GuessTheNumber-v0": ["[3]", "[17]", "[17]", "no idea"],
    "TowerOfHanoi-v0-train": HANOI,
    "Mastermind-v0-raw": ["[1 2 3 4]", "1 2 3 5", "[9]"],
}
# The library needs a corpus for one, and gives a text as the reward of the other.
MENDED = {"Hangman-v0": ["[quokka]"], "ThreeCardMonte-v0": ["?", "?"]}


class TestTextArena(Conformance):
    format, package, peer = "textarena", PACKAGES / "riddles", "on_textarena.py"
    prompt, secret = "which animal smiles?", "quokka"
    right, wrong, crash = ["[hint]", "quokka"], ["[cat]"], ["[ghost]"]

    def test_a_reply_is_only_what_the_game_has_said_since(self, admin, environment):
        episode, replies = play(admin, environment, self.right)
        said = [text_of(reply["messages"]) for reply in replies]
        assert said == ["It is Australian.", "She has spoken."]
        assert episode.read()["success"] is True

    def test_a_second_invalid_move_in_a_row_ends_the_game(self, admin, environment):
        episode, replies = play(admin, environment, ["?", "[hint]", "?", "?"])
        assert "Name one animal." in text_of(replies[0]["messages"])
        assert [reply["status"] for reply in replies] == [*["running"] * 3, "finished"]
        assert (episode.read()["reward"], episode.read()["success"]) == (-1, False)

    def test_a_game_that_is_cut_short_is_forfeited(self, admin, environment):
        episode, _ = play(admin, environment, ["[hint]"], config={"max_steps": 1})
        assert (episode.read()["status"], episode.read()["reward"]) == ("truncated", -1)

    def test_the_task_decides_even_what_the_constructor_draws(self, admin, environment):
        starts = [
            admin.start(environment, index=n, seed=seed) for n, seed in ((0, 1), (0, 2), (1, 1))
        ]
        first, again, other = (each.opening["messages"] for each in starts)
        assert first == again != other
        for episode in starts:
            episode.close()


def test_the_librarys_own_give_its_rewards(admin, tmp_path):
    folder = package(tmp_path / "arena", "textarena", " ".join(KNOWN | MENDED))
    (words := folder / "nltk_data" / "corpora" / "words").mkdir(parents=True)
    for name in ("en", "en-basic"):
        (words / name).write_text("quokka\n")
    known = admin.publish(folder)
    games = (KNOWN | MENDED).items()
    episodes = [play(admin, known, moves, variant=name, index=3)[0] for name, moves in games]
    *rewards, guessed, fumbled = (episode.read()["reward"] for episode in episodes)
    plays = [[name, 3, moves] for name, moves in KNOWN.items()]
    python = python_of(admin, known)
    assert rewards == run_peer(python, "on_textarena.py", plays, PACKAGES / "riddles")
    assert (guessed, fumbled) == (1, 0)
    assert episodes[0].replay()["unseeded"] is None


@pytest.mark.parametrize(
    ("game", "reason"),
    [
        ("TicTacToe-v0", "needs several players"),
        ("QuantumTicTacToe-v0", "needs several players"),  # It ignores the number that it is given.
        ("TwentyQuestions-v0", "asks a model of its own (OpenRouterAgent)"),
    ],
)
def test_a_game_that_cannot_be_played_alone_is_refused(admin, tmp_path, game, reason):
    assert reason in admin.try_publish(package(tmp_path / "refused", "textarena", game))["error"]
