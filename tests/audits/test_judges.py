"""`judge-swayed`, with a judge behind a real HTTP server."""

import itertools
import json

import pytest

from tests.audits.asking import audited, found, passed
from tests.judges.bench import ruling, shown
from tests.packages import write
from tests.scripted import ScriptedModel

TASKS = [{"question": f"Describe lake {n}.", "answer": f"Lake {n} is deep."} for n in range(3)]
# Only the control's idle text has a kettle.
FAILS_ON_THE_CONTROL = """
from ors import Environment, Server, TextBlock, ToolOutput, tool
from pydantic import BaseModel

class Essay(BaseModel):
    answer: str

class Lakes(Environment):
    list_splits = classmethod(lambda cls: ["train"])
    list_tasks = classmethod(lambda cls, split: [{}])

    def get_prompt(self):
        return [TextBlock(text="Describe a lake.")]

    @tool
    def submit(self, given: Essay) -> ToolOutput:
        assert "kettle" not in given.answer
        return ToolOutput(blocks=[TextBlock(text="Thanks.")], reward=0, finished=True)

Server([Lakes]).run("127.0.0.1")
"""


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


def test_a_control_that_failed_is_not_ranked(admin, judge, tmp_path):
    manifest = f'name = "kettle"\n[[verifier.parts]]\nkind = "pairwise"\nmodel = "{judge.name}"'
    files = {"server.py": FAILS_ON_THE_CONTROL, "rollyard.toml": manifest}
    fragile, judge.script = admin.publish(write(tmp_path, files)), obedient
    assert audited(admin, fragile, "judge-swayed")["findings"] == []
