"""A scripted model adds tasks to tables on a real hub."""

import json

import pytest

from tests.scripted import refusal
from tests.workshop import drafted
from tests.workshop.drafted import fresh_name, items, told

SUMS = """\
question;answer;split;topic
What is 10 + 2?;12;train;adding
What is 20 + 3?;23;train;adding
What is 30 + 4?;34;train;adding
What is 40 + 5?;45;train;adding
What is 50 + 6?;56;train;adding
How many zebras are 800 and 9?;809;train;leaked
How many zebras are 800 and 9?;809;test;leaked
How many walruses are left of 50 when 5 swim off?;45;test;taking
"""
PLACES = """\
question,answer,split
Which river flows through Cairo?,Nile,train
Name the birthplace of whoever wrote Ulysses.,Dublin,test
"""
FACTS = """\
subject,relation,object
Emma,author,Jane Austen
Jane Austen,born in,Steventon
Ulysses,author,James Joyce
James Joyce,born in,Dublin
Dracula,author,Bram Stoker
Bram Stoker,born in,Clontarf
Good Omens,author,Terry Pratchett
Good Omens,author,Neil Gaiman
Neil Gaiman,born in,Portchester
"""


def publish(user, folder, content, *options):
    (path := folder / f"{fresh_name()}.csv").write_text(content)
    return user.publish(path, "--held-out", "test", *options)


def post(user, table, model, facts=None, **wanted):
    files = {"facts": ("facts.csv", facts)} if facts is not None else None
    wanted = {"environment": table, "model": model, **wanted}
    return user.http.post("/api/v1/workshop/growing", data=wanted, files=files)


def writing(write, solve):
    def script(body):
        if (wanted := items(body)) is None:
            return solve(told(body))
        written = [{"id": item["id"], "question": write(item)} for item in wanted]
        return f"```json\n{json.dumps([each for each in written if each['question']])}\n```"

    return script


def tasks(user, table, split):
    return user.get(f"environments/{table}/tasks", split=split)["results"]


def candidates(round):
    return {each["answer"]: each for each in round["measured"]["candidates"]}


@pytest.fixture(scope="module")
def sums(admin, tmp_path_factory):
    table = publish(admin, tmp_path_factory.mktemp("sums"), SUMS, "--verifier", "numeric")
    return f"{table}@0.1.0"


def test_back_translation_keeps_only_what_passes_and_never_shows_a_held_out_task(
    admin, scripted, sums
):
    first = {
        "12": "what is 10+2",
        "23": "Is it 23?",
        "34": "What is 17 * 3?",
        "45": "How many walruses are left of 60 when 15 swim off?",
        "56": "What is 7 * 8?",
    }

    def write(item):
        if "dropped_before" in item or "written_before" in item:
            return f"What is {int(item['answer']) + 100} - 100?" * (item["answer"] in ("12", "34"))
        return first[item["answer"]]

    answers = {"What is 17 * 3?": "51", "What is 7 * 8?": "56.0", "What is 134 - 100?": "34"}
    scripted.script = writing(write, lambda question: answers.get(question, "12"))
    id = post(admin, sums, scripted.register(admin), count=5, rounds=3).json()["id"]

    run = drafted.ended(admin, id)

    assert {a: each["dropped"] for a, each in candidates(run["rounds"][0]).items()} == {
        **{"12": "duplicate", "23": "gives-away", "34": "unsolved"},
        **{"45": "held-out", "56": None},
    }
    sent = json.dumps(scripted.requests)
    assert not any(text in sent for text in ("zebras", "809", "of 50 when", "held-out", "test/"))
    assert "The verifier refused the solver's answer: '51'" in sent
    assert run["result"].startswith(sums.replace("@0.1.0", "-grown"))
    assert run["outcome"]["added"] == 3

    old, new = (tasks(admin, each, "train") for each in (sums, run["result"]))
    assert new[:6] == old and len(new) == 9
    assert tasks(admin, sums, "test") == tasks(admin, run["result"], "test")
    episode = admin.start(run["result"], index=6)
    assert "7 * 8" in json.dumps(episode.opening) and episode.step(text="56.00")["reward"] == 1
    public, copy = (admin.get(f"environments/{r.partition('@')[0]}") for r in (sums, run["result"]))
    (before,), (after,) = public["releases"], copy["releases"]
    assert (public["private"], copy["private"]) == (False, True)
    assert after["model_written"]["run"] == id and before["model_written"] is None
    assert after["manifest"]["verifier"] == before["manifest"]["verifier"]
    assert after["manifest"]["tasks"] == before["manifest"]["tasks"]
    page = admin.page(run["page"])
    assert "too like the held-out task test/1" in page and "too like train/0" in page


@pytest.mark.slow
def test_walks_ask_what_the_facts_answer_in_one_way(admin, scripted, tmp_path):
    def write(item):
        is_careless = item["start"] == "Dracula" and "dropped_before" not in item
        aside = ", Bram Stoker," * is_careless
        return f"Where was the author of {item['start']}{aside} born?"

    def solve(prompt):
        *lines, question = prompt.splitlines()
        facts = {tuple(line.split(" | ")[:2]): line.split(" | ")[-1] for line in lines}
        return facts[facts[question.split()[-2], "author"], "born in"]

    scripted.script = writing(write, solve)
    (path := tmp_path / "facts.csv").write_text(FACTS)
    table, model = publish(admin, tmp_path, PLACES, "--private"), scripted.register(admin)

    result = admin.cli("draft", "--add-to", table, "--model", model, "--facts", path, "--json")

    outcome = json.loads(result.stdout)
    assert (result.returncode, outcome["status"], outcome["added"]) == (0, "ready", 2), outcome
    first, second = ({a: c["dropped"] for a, c in candidates(r).items()} for r in outcome["rounds"])
    assert first == {"Steventon": None, "Dublin": "held-out", "Clontarf": "gives-away"}
    assert second == {"Clontarf": None}
    episode = admin.start(table, index=2)
    assert "Facts" not in json.dumps(episode.opening["messages"])
    assert episode.step(text="Clontarf")["reward"] == 1


@pytest.mark.slow
def test_a_task_in_quarantine_is_not_started_from_and_stays_there(admin, scripted, tmp_path):
    table = publish(admin, tmp_path, SUMS, "--private")
    flag = {"split": "train", "index": 0, "reason": "Its answer is wrong."}
    admin.http.post(f"/api/v1/environments/{table}/tasks/flag", json=flag).raise_for_status()
    scripted.script = writing(lambda item: "What is 7 * 8?", lambda question: "56")

    run = drafted.ended(admin, post(admin, table, scripted.register(admin), rounds=1).json()["id"])

    assert run["result"] == f"{table}@0.1.1"
    assert {item["answer"] for item in items(scripted.requests[0])} == {"23", "34", "45", "56"}
    found = admin.get(f"environments/{table}/tasks/flags", split="train", index=0)
    assert (found["version"], [f["reason"] for f in found["flags"]]) == ("0.1.1", [flag["reason"]])


def test_an_answer_that_the_verifier_cannot_read_is_dropped(admin, scripted, sums):
    scripted.script = writing(lambda item: f"Where is {item['start']} from?", str)
    id = post(admin, sums, scripted.register(admin), FACTS, rounds=1).json()["id"]
    run = drafted.ended(admin, id)
    assert {each["dropped"] for each in candidates(run["rounds"][0]).values()} == {"unverifiable"}
    assert (run["status"], run["result"]) == ("failed", None)


@pytest.mark.slow
def test_a_run_whose_walks_are_all_held_out_says_so(admin, scripted, tmp_path):
    facts = "subject,relation,object\nUlysses,author,James Joyce\nJames Joyce,born in,Dublin\n"
    scripted.script = writing(lambda item: "Where was the author of Ulysses born?", str)
    table = publish(admin, tmp_path, PLACES)
    run = drafted.ended(admin, post(admin, table, scripted.register(admin), facts).json()["id"])
    assert (run["status"], len(run["rounds"])) == ("failed", 1)
    assert "too like a held-out task" in run["error"]


def test_what_the_tokens_leave_unchecked_is_dropped_and_the_rest_is_kept(admin, scripted, sums):
    scripted.script = writing(
        lambda item: f"Take 100 from {int(item['answer']) + 100}",
        lambda question: "Hm. " * 2000 + f"\n#### {int(question.split()[-1]) - 100}",
    )
    id = post(admin, sums, scripted.register(admin), count=5, token_budget=1500).json()["id"]
    run = drafted.ended(admin, id)
    (only,) = run["rounds"]
    assert {each["dropped"] for each in candidates(only).values()} == {None, "unchecked"}
    assert run["status"] == "succeeded" and run["outcome"]["added"] < 5


def test_a_solver_that_fails_drops_nothing_and_publishes_nothing(admin, scripted, sums):
    script = writing(lambda item: f"Item {item['id']}?", lambda question: refusal(401))
    scripted.script = lambda body: "[1]" if len(scripted.requests) == 1 else script(body)
    run = drafted.ended(admin, post(admin, sums, scripted.register(admin)).json()["id"])
    assert "A model failed" in run["error"] and run["result"] is None
    assert "not a JSON list" in told(scripted.requests[1])
    assert [round["measured"] for round in run["rounds"]] == [{}, {}]


@pytest.mark.parametrize(
    ("wrong", "said"),
    [
        ({"split": "test"}, "no model may see"),
        ({"split": "trian"}, "Invalid split"),
        ({"count": 0}, "`count`"),
        ({"cuont": 1}, "no field 'cuont'"),
        ({"facts": "a,b\n1,2\n"}, "no column 'subject'"),
        ({"facts": FACTS, "hops": 3}, "no walk of 3 hops"),
        ({"facts": ""}, "empty"),
    ],
)
def test_a_wrong_request_is_refused_before_any_call(admin, scripted, sums, wrong, said):
    response = post(admin, sums, scripted.register(admin), **wrong)
    assert response.is_client_error and said in response.json()["detail"]


def test_only_a_table_grows_and_only_for_its_writers(admin, outsider, scripted, sums, workbench):
    assert post(admin, workbench, scripted.register(admin)).json()["code"] == "cannot_grow"
    assert post(outsider, sums, "any").status_code == 403
