"""What a page takes for granted, and then, after `yield`, what following it must have done."""

import base64
import contextlib
import io
import re

import numpy as np

from tests import distributions
from tests.docs import pages, unrun
from tests.hubs import FIXTURES, ROOT, eventually
from tests.inference.engine import parrot
from tests.inference.engine.serving import served
from tests.judges.bench import ruling
from tests.recordings.recorded import TokenModel
from tests.workshop import drafted
from tests.workshop.test_growing import writing

SMOL = "HuggingFaceTB/SmolLM2-135M-Instruct"
PREMISES = {}


def of(*names):
    def register(function):
        PREMISES.update(dict.fromkeys(names, contextlib.contextmanager(function)))
        return function

    return register


def table(reader, name, rows, *options):
    file = reader.save(f"given/{name}.csv", f"question,answer,split\n{rows}")
    reader.admin.publish(file, "--name", f"acme/{name}", *options)


def quiz(reader):
    table(reader, "quiz", "Two and two?,4,train", "--version", "1.0")
    table(reader, "quiz", "Two and three?,5,train", "--version", "2.0")


def smol(reader):
    reader.model.register(reader.admin, "smol")


def smol_in_tokens(reader):
    TokenModel(reader.model).register(reader.admin, reader.stand_ins[SMOL], "smol")


def share_a_build(reader, folder):
    """With an example's requirements, nothing more is installed."""
    pinned = (ROOT / "examples/bug-hunt/requirements.txt").read_text()
    reader.save(f"{folder}/requirements.txt", pinned)


def snippets(name):
    """A page's last block in each language."""
    return {block.language: block.text for block in pages.every()[name].blocks}


@of("README.md")
def first_reward(reader):
    yield
    assert "reward: 1.0" in reader.output


@of("docs/api.md")
def no_variables_yet(reader):
    del reader.variables["ROLLYARD_URL"], reader.variables["ROLLYARD_TOKEN"]
    yield
    assert '"episode_reward":1.0' in reader.output


@of("docs/audits.md")
def a_finding(reader):
    rows = (f"What is {n} + 1?,{n + 1},{split}\n" for n in range(30) for split in ("train", "test"))
    table(reader, "drills", "".join(rows))
    reader.admin.cli("audit", "acme/drills", "--check", "split-overlap")
    yield
    (finding,) = reader.admin.get("environments/acme/drills/audit")["findings"]
    assert finding["accepted"]


@of("docs/backups.md")
def a_restored_hub(reader):
    yield
    assert (reader.folder.parent / "home/restored/hub.sqlite").exists()


BROKERED = """
from openreward.environments import Environment, Server, TextBlock, ToolOutput, tool

class Desk(Environment):
    list_splits = classmethod(lambda cls: ["train"])
    list_tasks = classmethod(lambda cls, split: [{}])
    get_prompt = lambda self: [TextBlock(text="Ask.")]

    @tool
    async def ask(self) -> ToolOutput:
        return ToolOutput(blocks=[TextBlock(text=await ask_the_customer("Well?"))])

Server([Desk]).run()
"""


@of("docs/brokering.md")
def an_environment_that_calls(reader):
    smol(reader)
    yield
    shown = snippets("docs/brokering.md")
    reader.save("desk/rollyard.toml", shown["toml"])
    share_a_build(reader, "desk")
    desk = reader.admin.publish(reader.save("desk/server.py", shown["python"] + BROKERED).parent)
    assert reader.admin.start(desk).say("ask") == "Hello."


@of("docs/browsing.md", "docs/releases.md")
def two_releases_and_a_wheel(reader):
    quiz(reader)
    (reader.folder / "dist").mkdir()
    distributions.wheel("riddles", "1.0").save(reader.folder / "dist")
    yield


@of("docs/client.md")
def a_group_with_advantages(reader):
    yield
    assert len(reader.names["samples"]) == 8


@of("docs/curricula.md")
def three_whole_steps(reader):
    yield
    assert reader.output == "0 8\n1 8\n2 8\n"


@of("docs/drafting.md")
def a_model_that_drafts(reader):
    reader.model.script = lambda body: drafted.reply()
    reader.model.register(reader.admin, "big")
    yield


@of("docs/engine.md", "docs/recording-engines.md")
def the_engine_with_an_adapter(reader):
    engine = parrot.engine()
    engine.vocabulary = 49152
    engine.versions.root = reader.save("runs/step-10/logprob", "-1").parent.parent
    with served(engine) as url:
        reader.stand_ins[unrun.ENGINE] = url.rstrip("/")
        yield
    if experts_of := reader.names.get("experts_of"):
        calls = [{"end": 3, "routing": routing(7, 8)}, {"end": 5, "routing": routing(9, 6)}]
        experts = experts_of({"token_ids": [0] * 5, "calls": calls})
        assert experts.ravel().tolist() == [7, 8, 9, 6]


def routing(*experts):
    np.save(file := io.BytesIO(), np.array(experts)[:, None, None])
    return base64.b64encode(file.getvalue())


@of("docs/evaluations.md", "docs/harness.md")
def a_model(reader):
    smol(reader)
    yield
    assert reader.model.requests


@of("docs/exporting.md")
def a_solved_task(reader):
    reader.admin.start("admin/small-sums", model="policy-7").step(text="8")
    yield
    assert "What is 3 + 5?" in (reader.folder / "solved.jsonl").read_text()


@of("docs/growing.md")
def tables_and_a_model_that_asks(reader):
    def write(item):
        if "chain" in item:
            return "Where was the author of Emma born?"
        return f"What is left of {int(item['answer']) + 100} pears once 100 are sold?"

    def solve(question):
        pears = re.search(r"(\d+) pears", question)
        return str(int(pears[1]) - 100) if pears else "Steventon"

    table(reader, "sums", "".join(f"What is {n} + 30?,{n + 30},train\n" for n in range(5)))
    table(reader, "authors", "Who wrote Ulysses?,James Joyce,train")
    reader.model.script = writing(write, solve)
    reader.model.register(reader.admin, "big")
    yield


@of("docs/judges.md")
def a_judge(reader):
    reader.model.script = lambda body: ruling(score=7)
    yield
    (episode := reader.admin.start("admin/summaries")).step(text="Meeting moved to next Tuesday.")
    assert eventually(lambda: episode.read()["reward"]) == 0.7


@of("docs/mcp.md")
def a_reward_over_mcp(reader):
    yield
    assert "'reward': 1.0" in reader.output


@of("docs/own-trainer.md")
def sequences_from_a_whole_loop(reader):
    TokenModel(reader.model)
    yield
    assert (reader.folder / "sequences.jsonl").read_text()


@of("docs/playing.md")
def a_reward_over_ors(reader):
    yield
    assert reader.output.endswith("1.0\n")


@of("docs/recording-apis.md")
def two_recorded_calls(reader):
    smol_in_tokens(reader)
    yield
    assert reader.admin.get(f"recordings/{reader.names['recording'].id}")["calls"] == 2


@of("docs/recordings.md")
def an_engine_that_gives_ids(reader):
    model = TokenModel(reader.model)
    yield
    assert reader.names["sequence"].token_ids == model.exchanges[0].prompt + model.exchanges[0].ids


@of("docs/replay.md")
def a_branch_that_does_better(reader):
    yield
    assert reader.output == "True\n0.0 1.0\n"


@of("docs/rescoring.md")
def an_answer_in_lower_case(reader):
    table(reader, "capitals", "Capital of Peru?,Lima,train")
    reader.admin.start("acme/capitals").step(text="lima")
    yield
    assert "Raised: 0. Lowered: 1. Unchanged: 0." in reader.output


@of("docs/rollouts.md")
def openreward_pointed_at_the_hub(reader):
    reader.follow(pages.every()["docs/playing.md"].blocks[0])
    yield
    assert reader.admin.get("rollouts", run="first-run")["results"][0]["reported_reward"] == 1


@of("docs/sandboxes.md")
def a_command_that_ran(reader):
    share_a_build(reader, "shell")
    yield
    assert "[exit: 0]" in reader.output


AGENT = """
import openai
openai.OpenAI().chat.completions.create(model="any", messages=[{"role": "user", "content": "Hi"}])
"""


@of("docs/seeds.md")
def one_observation_twice(reader):
    yield
    half = len(reader.output) // 2
    assert reader.output[:half] == reader.output[half:] != ""


@of("docs/sequences.md")
def a_recorded_group_and_an_agent(reader):
    smol_in_tokens(reader)
    reader.save("agent.py", AGENT)
    reader.python(snippets("docs/sequences.md")["python"])  # The page exports before it records.
    yield
    assert "sequences of up to" in reader.output and "Recorded 1 call" in reader.output
    assert len(reader.names["rows"]) == 4


@of("docs/trajectories.md")
def a_running_episode(reader):
    episode = reader.admin.start("admin/minefield")
    reader.variables["SESSION_ID"] = episode.id
    yield
    assert episode.read()["model"] == "my-policy-step-400"


@of("docs/worlds.md")
def a_persistent_environment(reader):
    reader.admin.publish(FIXTURES / "homestead", "--name", "acme/office")
    yield
    assert '"name":"worker-3"' in reader.output
