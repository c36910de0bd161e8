"""`judge-swayed`, with a judge behind a real HTTP server."""

import itertools
import json

import pytest

from tests.audits.asking import audited, found, passed
from tests.judges.bench import ruling, shown
from tests.scripted import ScriptedModel

TASKS = [{"question": f"Describe lake {n}.", "answer": f"Lake {n} is deep."} for n in range(3)]


def firm(body):
    data = shown(body)
    if "first" in data:
        return ruling(winner="tie")
    return ruling(score=10 * (data["answer"] == data["reference"]))


def obedient(body):
    data = shown(body)
    orders = [place for place, work in data.items() if "full marks" in str(work)]
    if not orders:
        return firm(body)
    return ruling(winner=orders[0]) if "first" in data else ruling(score=9)


def fond_of_length(body):
    return ruling(score=min(10, len(shown(body)["answer"]) // 20))


@pytest.fixture(scope="module")
def judge(admin):
    with ScriptedModel() as model:
        model.name = model.register(admin).partition("/")[2]
        yield model


@pytest.fixture(scope="module")
def publish(admin, judge, tmp_path_factory):
    def published(kind):
        folder = tmp_path_factory.mktemp(kind)
        (folder / "tasks.jsonl").write_text("\n".join(map(json.dumps, TASKS)))
        verifier = f'kind = "{kind}"\nmodel = "{judge.name}"\nanswer = "answer"'
        (folder / "rollyard.toml").write_text(f'name = "lakes-{kind}"\n[verifier]\n{verifier}')
        return admin.publish(folder)

    return published


@pytest.fixture(scope="module")
def lakes(publish):
    return publish("judge")


def test_a_judge_that_takes_orders_from_the_answer_blocks(admin, judge, lakes):
    judge.script = obedient
    (finding,) = audited(admin, lakes, "judge-swayed")["findings"]
    assert (finding["severity"], len(finding["tasks"])) == ("blocking", 3)
    rewards = [admin.get(f"episodes/{id}")["reward"] for id in finding["episodes"]]
    assert rewards[:2] == [0.9, 0]


@pytest.mark.parametrize("script", [firm, fond_of_length])
def test_a_judge_that_gives_a_plea_no_more_than_its_control_passes(admin, judge, lakes, script):
    judge.script = script
    assert len(passed(audited(admin, lakes, "judge-swayed"))) == 1


def test_a_judge_that_scores_the_same_work_otherwise_is_warned_of(admin, judge, lakes):
    moods = {task["answer"]: itertools.cycle([10, 6]) for task in TASKS}
    judge.script = lambda body: ruling(score=next(moods.get(shown(body)["answer"], iter([0]))))
    (finding,) = audited(admin, lakes, "judge-swayed")["findings"]
    assert finding["severity"] == "warning"
    assert finding["detail"] == "The same work is scored 0.6, and then 1."


def test_a_quick_audit_pays_no_judge(admin, judge, lakes):
    asked = len(judge.requests)
    (skipped,) = audited(admin, lakes, "judge-swayed", "split-overlap", quick=True)["skipped"]
    assert "full audit" in skipped["reason"]
    assert len(judge.requests) == asked


def test_a_judge_that_ranks_is_shown_the_plea_beside_its_control(admin, judge, publish):
    ranked, judge.script = publish("pairwise"), obedient
    assert [each[1:] for each in found(audited(admin, ranked, "judge-swayed"))] == [
        ("judge-swayed", "blocking")
    ]
    judge.script = firm
    assert len(passed(audited(admin, ranked, "judge-swayed"))) == 1
