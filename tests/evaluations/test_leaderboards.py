import html
import re
from datetime import timedelta

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from charts import figures
from evaluations import benchmarks, tallies
from evaluations.models import Benchmark, Report
from inference.models import Model
from tests import rows
from tests.evaluations import scored
from tests.evaluations.scored import right
from tests.rows import FAILED, PROVOKED

HELD_OUT = '[tasks]\nheld_out = ["test"]\nprivate = ["answer"]\n'
CLAIM = {"model": "Boaster-9B", "harness": "inspect-ai 0.3", "score": 0.99}


class Board:
    """A benchmark, with ways to evaluate on it and to read it."""

    def __init__(self, team, choices=None, **options):
        self.team, self.release = team, scored.release(team.writer, **options)
        self.benchmark = scored.benchmark(self.release, **choices or {})
        self.page = self.benchmark.get_absolute_url()
        self.api = f"/api/v1/benchmarks/{self.benchmark.id}"

    def evaluate(self, name, outcomes, **fields):
        return scored.evaluation(self.team.writer, self.benchmark, name, outcomes, **fields)

    def get(self, route, user=None, **query):
        response = (rows.program(user) if user else rows.Client()).get(f"{self.api}/{route}", query)
        assert response.status_code == 200, response.content
        return response.json()

    def standings(self, user=None):
        return {row["model"]: row for row in self.get("leaderboard", user)["results"]}

    def read(self, path="", user=None):
        response = rows.browser(user).get(self.page + path)
        assert response.status_code == 200
        return response.text


@pytest.fixture
def board(team):
    return Board(team)


def test_models_within_noise_share_a_rank(board, client):
    for name, count in {"weak": 5, "strong": 26, "close": 24}.items():
        board.evaluate(name, right(count))
    found = client.get("/api/v1/environments/acme/quiz/leaderboard").json()
    assert [(row["rank"], row["model"], row["tied_with"]) for row in found["results"]] == [
        (1, "acme/strong", ["acme/close"]),
        (1, "acme/close", ["acme/strong"]),
        (3, "acme/weak", []),
    ]
    assert found["benchmark"] == board.benchmark.id
    assert found["results"][0]["score"] == pytest.approx(26 / 30)
    tab = rows.browser().get("/envs/acme/quiz/leaderboard/").text
    assert tab.count("Tied with") == 2 and "0.867" in tab


@pytest.mark.parametrize("status", ["running", "incomplete", "cancelled"])
def test_only_a_complete_evaluation_is_ranked(board, status):
    unfinished = board.evaluate("m", [1, 1], status=status)
    assert board.standings() == {}
    assert unfinished.get_absolute_url() in board.read().partition('id="unranked"')[2]


def test_running_again_until_lucky_changes_nothing(board):
    first = board.evaluate("m", right(10))
    board.evaluate("m", right(20))
    Model.objects.update(retired_at=timezone.now())
    Model.objects.create(owner=first.model.owner, name="other", created_by=first.created_by)
    again = board.evaluate("other", right(30), served_as="m")
    Model.objects.filter(id=again.model_id).update(name="m")
    row = board.standings()["acme/m"]
    assert (row["evaluation"], row["runs"], row["false_starts"]) == (str(first.id), 3, 0)


def test_an_evaluation_that_faults_spoilt_gives_way_to_the_first_sound_one(board):
    board.evaluate("m", [FAILED] * 30)
    better = board.evaluate("m", [1] * 20 + [FAILED] * 10)
    assert board.standings()["acme/m"]["evaluation"] == str(better.id)
    sound = board.evaluate("m", [PROVOKED] * 29 + [FAILED])
    board.evaluate("m", right(30))
    assert board.standings()["acme/m"]["evaluation"] == str(sound.id)


def test_resuming_an_older_evaluation_does_not_displace_the_ranked_one(board):
    board.evaluate("m", right(30), ended_at=timezone.now() + timedelta(hours=1))
    board.evaluate("m", right(10))
    assert board.standings()["acme/m"]["score"] == pytest.approx(1 / 3)


def test_evaluations_that_were_stopped_first_are_shown_beside_the_score(board):
    board.evaluate("m", [0, 0, 0], status="cancelled")
    board.evaluate("m", [], status="incomplete")
    board.evaluate("m", right(20), retried=7)
    board.evaluate("m", [0], status="cancelled")
    row = board.standings()["acme/m"]
    assert (row["false_starts"], row["retried"]) == (1, 7)
    assert "1 false start<" in board.read()


def test_a_name_that_serves_other_weights_stands_for_those(board):
    board.evaluate("m", right(30), served_as="step-100")
    newer = board.evaluate("m", right(3), served_as="step-200")
    assert board.standings()["acme/m"]["evaluation"] == str(newer.id)


def test_faults_are_beside_the_score_and_never_a_score(board):
    board.evaluate("flaky", [1] * 20 + [FAILED] * 10)
    board.evaluate("crasher", [1] * 20 + [PROVOKED] * 10)
    board.evaluate("unlucky", [FAILED] * 30)
    flaky, crasher, unlucky = (
        board.standings()[f"acme/{name}"] for name in ("flaky", "crasher", "unlucky")
    )
    assert (flaky["score"], flaky["failed"], flaky["doubtful"]) == (1, 10, True)
    assert flaky["score_if_wrong"] == crasher["score"] == pytest.approx(2 / 3)
    assert (flaky["rank"], crasher["rank"], crasher["doubtful"]) == (1, 1, False)
    assert (unlucky["rank"], unlucky["score"]) == (None, None)
    page = board.read()
    assert "0.667 if wrong" in page and "no score" in page and "many left out" in page


def test_a_judge_of_the_models_own_family_is_flagged(team):
    judge = {"owner": team.organisation, "name": "umpire", "served_as": "big", "family": "llama"}
    Model.objects.create(**judge, created_by=team.writer)
    judged = 'parts = [{kind = "judge", model = "umpire", instructions = "Is it kind?"}]\n'
    board = Board(team, verifier=judged)
    for name in ("llama", "qwen"):
        made = board.evaluate(name, right(9), family=name)
        Model.objects.filter(id=made.model_id).update(family=name)
    found = board.standings()
    assert "acme/umpire" in found["acme/llama"]["warnings"][0]
    assert found["acme/qwen"]["warnings"] == []
    assert board.read().count("same family as judge") == 1

    Model.objects.filter(name="llama").update(served_as="qwen-3", family="qwen")
    Model.objects.filter(name="qwen").update(served_as="llama-4", family="llama")
    assert board.standings() == found
    Model.objects.filter(name="qwen").update(served_as="qwen")  # Its family was put right.
    assert board.standings()["acme/qwen"]["warnings"]


def test_each_task_has_a_pass_rate_and_a_verdict(team):
    board = Board(team, {"limit": 5, "rollouts": 2})
    board.evaluate("a", [[1, 1], [0, 0], [1, 0], [0.5, 0], [FAILED, FAILED]])
    board.evaluate("b", [[1, 1], [0, PROVOKED], [1, 1], [0, 0], [FAILED, 1]])
    board.evaluate("c", [[0, 0], [1, 1]], status="cancelled")
    found = board.get("tasks")["results"]
    assert [(task["pass_rate"], task["failed"], task["verdict"]) for task in found] == [
        (1, 0, "too-easy"),
        (0, 1, "too-hard"),
        (0.75, 0, "mixed"),
        (0, 0, "mixed"),
        (1, 3, "unknown"),
    ]
    assert board.get("tasks", model="acme/b")["results"][2]["verdict"] == "too-easy"
    hardest = board.get("tasks", order="hardest", limit=3)
    assert [task["index"] for task in hardest["results"]] == [1, 3, 2]
    assert len(rows.Client().get(hardest["next"]).json()["results"]) == 2
    page = board.read("tasks/?verdict=too-hard")
    assert re.findall(r"test question \d", page) == ["test question 1"]


def test_two_models_are_compared_task_by_task(team):
    board = Board(team, {"limit": 4})
    board.evaluate("a", [1, 0.5, 1, FAILED])
    second = board.evaluate("b", [1, 0.75, 0, 1])
    found = board.get("comparison", first="acme/a", second=str(second.id))
    assert [(task["index"], task["better"]) for task in found["results"]] == [
        *((2, "first"), (1, "second"), (0, "neither"), (3, "unknown"))
    ]
    assert (found["tasks"], found["difference"], found["tied"]) == (3, 0.25, True)
    page = board.read("comparison/?first=acme/a&better=second")
    assert "within noise" in page
    assert re.findall(r"test question \d", page) == ["test question 1"]


def test_a_comparison_quotes_each_sides_last_action_and_opens_its_episode(team):
    board = Board(team, {"limit": 1}, manifest=HELD_OUT)
    first, second = (
        board.evaluate(name, [{"reward": reward, "step_count": 2}]).trials.get().episode
        for name, reward in (("a", 1), ("b", 0))
    )
    submits = {"text": "Done", "calls": [{"tool": "submit", "input": {"answer": "<7>"}}]}
    rambles = {"text": "No idea", "turn": {"usage": {}, "finish_reason": "length"}}
    for episode, last in (first, submits), (second, rambles):
        for seq, action in enumerate([{"text": "Hmm"}, last]):
            facts = {"messages": [], "seconds": 0, "created_at": episode.created_at}
            episode.steps.create(seq=seq, action={"calls": []} | action, **facts)

    page = board.read("comparison/", team.owner)
    sides = re.findall(r'href="(/episodes/[^"]+)"[^>]*><bdi>([^<]*)</bdi>', page)
    assert [(link, html.unescape(text)) for link, text in sides] == [
        (first.get_absolute_url(), 'submit({"answer": "<7>"})'),
        (second.get_absolute_url(), "No idea"),
    ]
    assert page.count(">cut off<") == page.partition("No idea")[2].count(">cut off<") == 1
    assert "No idea" not in board.read("comparison/", team.reader)


def test_a_ranking_counts_truncated_episodes_and_marks_a_difference_in_recording(board):
    cut = board.evaluate("a", [scored.TRUNCATED] * 7 + right(5, 23), record=True)
    page = board.read()
    assert f'{cut.id}/episodes/?outcome=truncated">7<' in page and "#recorded" not in page
    board.evaluate("b", right(3))
    assert [row["record"] for row in board.standings().values()] == [True, False]
    assert board.read().count('href="#recorded"') == 1


def test_a_bare_name_is_the_viewers_own_model_or_the_only_one_so_named(board, team):
    own = f"{team.reader.username}/a"
    for name in ("a", "b", own):
        board.evaluate(name, right(3))
    found = board.get("comparison", team.reader, first="a", second="b")
    assert (found["first"]["model"], found["second"]["model"]) == (own, "acme/b")
    assert board.get("tasks", model="b") == board.get("tasks", model="acme/b")
    for path in ("tasks/?model=b", "comparison/?first=b"):
        assert "<option selected>acme/b<" in board.read(path)
    unclear = rows.Client().get(f"{board.api}/tasks?model=a")
    assert (unclear.status_code, own in unclear.json()["hint"]) == (404, True)


def test_every_figure_opens_its_episodes(team):
    board = Board(team, {"limit": 3, "rollouts": 2})
    made = board.evaluate("a", [[1, 1], [1, 0], [0, FAILED]])
    board.evaluate("b", [[0, 0]] * 3, cost=1)
    browser = rows.browser(team.reader)

    def behind(figure, page):
        link = re.search(rf'href="([^"]+)"[^>]*>{re.escape(figure)}</a>', page)[1]
        opened = browser.get(html.unescape(link)).text
        return set(re.findall(r'href="/episodes/([0-9a-f-]{36})/', opened))

    def episodes(**filters):
        return {str(trial.episode_id) for trial in made.trials.filter(**filters)}

    ranking = board.read()
    assert behind("0.500", ranking) == behind("$0.006", ranking) == episodes()
    assert behind("1", ranking) == behind("0.500 if wrong", ranking) == episodes(index=2, rollout=1)
    assert behind("1.000", board.read("comparison/")) == episodes(index=0)
    assert episodes(index=1) < behind("1 of 4", board.read("tasks/"))


def test_held_out_tasks_and_their_episodes_are_for_writers(team):
    board = Board(team, manifest=HELD_OUT)
    episode = str(board.evaluate("a", right(9)).trials.get(index=0).episode_id)
    board.evaluate("b", right(3))
    for user in (None, team.reader, team.owner):
        pages = "".join(
            board.read(path, user) for path in ("", "tasks/", "tasks/0/", "comparison/")
        )
        assert ("test question" in pages) == (episode in pages) == (user == team.owner)
        assert "key-0" not in pages
    assert board.standings()["acme/a"]["score"] == 0.3


def test_a_private_environments_leaderboard_is_for_its_members(team):
    board = Board(team, private=True)
    for name in "ab":
        board.evaluate(name, right(9))
    pages = [board.page + each for each in ("", "tasks/", "tasks/0/", "comparison/")]
    routes = ("leaderboard", "tasks", "reports", "comparison?first=acme/a&second=acme/b")
    paths = [*pages, *(f"{board.api}/{each}" for each in routes)]
    paths += ["/envs/acme/quiz/leaderboard/", "/api/v1/environments/acme/quiz/leaderboard"]
    for user, status in ((team.outsider, 404), (team.reader, 200)):
        browser, program = rows.browser(user), rows.program(user)
        found = {(program if "/api/" in path else browser).get(path).status_code for path in paths}
        assert found == {status}
        assert ("acme/quiz" in browser.get("/leaderboards/").text) == (status == 200)


def test_a_private_evaluation_leaves_no_trace_for_others(board, team):
    board.evaluate("open", right(30), private=True)
    shown = board.evaluate("open", right(5))
    hidden = board.evaluate("secret", right(30), private=True)
    ((name, row),) = board.standings(team.outsider).items()
    assert (name, row["rank"], row["runs"], row["false_starts"]) == ("acme/open", 1, 1, 0)
    assert board.get("tasks")["results"][0]["attempts"] == 1
    pair = {"first": "acme/open", "second": hidden.id}
    assert rows.Client().get(f"{board.api}/comparison", pair).status_code == 404
    members = board.standings(team.reader)
    assert (members["acme/secret"]["rank"], members["acme/open"]["evaluation"]) == (
        1,
        str(shown.id),
    )


def test_an_outside_result_is_listed_apart_and_never_ranked(board, team):
    board.evaluate("m", right(3))
    outsider = rows.program(team.outsider)
    posted = outsider.post(f"{board.api}/reports", CLAIM, "application/json")
    assert posted.status_code == 201
    found = board.get("leaderboard")
    assert [(row["model"], row["rank"]) for row in found["results"]] == [("acme/m", 1)]
    assert found["self_reported"] == board.get("reports")["results"] == [posted.json()]
    ranking, _, apart = board.read().partition('id="self-reported"')
    assert "Boaster" in apart and "Boaster" not in ranking

    address = f"/api/v1/reports/{posted.json()['id']}"
    assert rows.program(team.reader).delete(address).status_code == 403
    assert rows.program(team.writer).delete(address).status_code == 204
    assert outsider.delete(address).status_code == 404


def test_a_report_that_cannot_be_right_is_refused_and_the_form_keeps_it(board, team):
    program, address = rows.program(team.outsider), f"{board.api}/reports"
    wrong = [{"score": each} for each in (62, "nan", "inf", True, None)]
    for change in [*wrong, {"model": " "}, {"url": "javascript:void(0)"}, {"harness": "a\0"}]:
        assert program.post(address, CLAIM | change, "application/json").status_code == 422
    assert rows.Client().post(address, CLAIM, "application/json").status_code == 401
    assert (
        rows.program(team.writer, ["read"]).post(address, CLAIM, "application/json").status_code
        == 403
    )

    browser = rows.browser(team.outsider)
    refused = browser.post(f"{board.page}reports/", CLAIM | {"score": 62})
    assert refused.status_code == 422
    assert "not as a percentage" in refused.text and 'value="Boaster-9B"' in refused.text
    assert not Report.objects.exists()
    browser.post(f"{board.page}reports/", CLAIM)
    browser.post(f"/leaderboards/reports/{Report.objects.get().id}/withdraw/")
    assert not Report.objects.exists()


def test_an_empty_leaderboard_says_what_to_do_and_stores_nothing(team):
    default = benchmarks.defaults(scored.release(team.writer))[0]
    for path in ("", "tasks/", "tasks/0/", "comparison/"):
        page = rows.browser(team.writer).get(default.get_absolute_url() + path).text
        assert f"--benchmark {default.id}" in page
    assert "rollyard eval" in rows.browser().get("/leaderboards/").text
    found = rows.Client().get("/api/v1/environments/acme/quiz/leaderboard").json()
    assert (found["results"], found["benchmark"]) == ([], default.id)
    assert not Benchmark.objects.exists()


def test_the_tab_opens_the_benchmark_and_release_that_are_asked_for(team, client):
    board = Board(team, {"limit": 5})
    board.evaluate("m", [1] * 5)

    def opened(name="quiz", **query):
        found = client.get(f"/api/v1/environments/acme/{name}/leaderboard", query).json()
        return found["version"], len(found["results"])

    assert (opened(), opened(split="train")) == (("1.0", 1), ("1.0", 0))
    scored.release(team.writer, version="2.0")
    assert opened() == ("2.0", 0)
    assert opened("quiz@1.0") == opened(benchmark=board.benchmark.id) == ("1.0", 1)
    assert board.page in rows.browser().get("/envs/acme/quiz/leaderboard/").text


def test_a_wrong_query_is_refused_with_a_reason(board, client):
    board.evaluate("a", right(3))
    running = board.evaluate("b", [1], status="running")
    statuses = {
        f"{board.api}/tasks?verdict=odd": 422,
        f"{board.api}/tasks?limit=0": 422,
        f"{board.api}/tasks?model=acme/b": 404,
        f"{board.api}/comparison?first=acme/a": 422,
        f"{board.api}/comparison?first=acme/a&second=acme/b": 404,
        f"{board.api}/comparison?first=acme/a&second={running.id}": 409,
        "/api/v1/benchmarks/nothing/leaderboard": 404,
        "/api/v1/environments/acme/quiz/leaderboard?split=nothing": 400,
    }
    for path, status in statuses.items():
        response = client.get(path)
        assert (response.status_code, bool(response.json()["hint"])) == (status, True), path
    assert rows.browser().get(f"{board.page}tasks/30/").status_code == 404


def test_the_plot_puts_each_model_at_its_cost_and_score(board):
    board.evaluate("cheap", right(15), cost=0.001)
    board.evaluate("dear", right(30), cost=0.1)
    board.evaluate("wasteful", right(0), cost=0.01)
    board.evaluate("unpriced", right(6), cost=None)

    def points(page):
        marks = re.findall(r'<title>acme/(\w+):.*?cx="([\d.]+)%" cy="([\d.]+)%"', page, re.DOTALL)
        return {name: (round(float(x)), round(float(y))) for name, x, y in marks}

    page = board.read()
    assert points(page) == {"cheap": (16, 50), "wasteful": (49, 100), "dear": (83, 0)}
    assert page.count('class="frontier"') == 1 and "Not known for acme/unpriced" in page
    assert len(points(board.read("?against=tokens"))) == 4


@pytest.mark.parametrize("rewards", [[-40, 7, 3], [5, 5, 5], [1e308, -1e308, 0], [1e-300, 0, 0]])
def test_pages_show_any_rewards_of_an_environment_without_a_range(team, rewards):
    board = Board(team, {"limit": 3}, range=None)
    board.evaluate("a", rewards, cost=0)
    board.evaluate("b", [-each for each in rewards], cost=None, tokens=(0, 0))
    for path in ("", "tasks/?order=hardest", "tasks/0/", "comparison/"):
        assert not re.search(r"\b(nan|inf)\b", board.read(path))
    assert len(board.standings()) == 2


def test_more_models_take_no_more_queries_and_no_trials_are_read(board):
    def queries():
        tallies.keep(board.benchmark)
        with CaptureQueriesContext(connection) as made:
            for path in ("", "tasks/", "comparison/"):
                board.read(path)
        assert not any('"episodes_episode"."reward"' in each["sql"] for each in made)
        return len(made)

    for name in "ab":
        board.evaluate(name, right(9))
    few = queries()
    for name in "cdefg":
        board.evaluate(name, right(20))
    assert queries() == few


@pytest.mark.parametrize(
    ("write", "number", "text"),
    [
        (figures.score, 0.9996, "0.9996"),
        (figures.score, 1, "1.000"),
        (figures.score, 0.00001234, "1.23e-05"),
        (figures.percent, 0.999, ">99%"),
        (figures.percent, 0.001, "<1%"),
        (figures.dollars, 0.000042, "$0.000042"),
        (figures.count, 999_999, "1M"),
        (figures.p_value, 0.04999, "= 0.049"),
    ],
)
def test_a_figure_is_never_rounded_into_a_different_claim(write, number, text):
    assert write(number) == text
