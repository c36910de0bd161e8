"""Drafts as a model would write them, and runs of them."""

import io
import json
import uuid

from django.core.files import File

from environments.tables import wrapping
from environments.uploads import publishing
from tests import rows
from tests.hubs import eventually
from workshop.drafting import starting
from workshop.drafting.requests import NewDraft

MANIFEST = """\
name = "doubling"
[tasks]
held_out = ["test"]
[harness]
step_timeout = 10
[verifier]
range = [0, 1]
"""
SERVER = '''\
from ors import Environment, Server, Split, TextBlock, ToolOutput, tool
from pydantic import BaseModel

NUMBERS = {"train": [317, 452, 689], "test": [734]}


class Answer(BaseModel):
    number: int


class Doubling(Environment):
    is_over = False

    @classmethod
    def list_splits(cls):
        return [Split(name="train", type="train"), Split(name="test", type="test")]

    @classmethod
    def list_tasks(cls, split):
        return [{"given": number} for number in NUMBERS[split]]

    def get_prompt(self):
        return [TextBlock(text=f"Submit twice {self.task_spec['given']}")]

    @tool
    def submit(self, params: Answer) -> ToolOutput:
        """End the episode."""
        reward = float(not self.is_over and params.number == 2 * self.task_spec["given"])
        self.is_over = True
        return ToolOutput(blocks=[TextBlock(text="Taken.")], reward=reward, finished=True)

    def solution(self):
        return [("submit", {"number": 2 * self.task_spec["given"]})]


if __name__ == "__main__":
    Server([Doubling]).run()
'''
AT_IMPORT, IN_A_STEP = "NUMBERS = ", "        self.is_over = True\n"


def reply(server=SERVER, manifest=MANIFEST):
    return f"### server.py\n```python\n{server}```\n\n### rollyard.toml\n```toml\n{manifest}```"


def changed(old, new, manifest=MANIFEST):
    assert SERVER.count(old) == 1
    return reply(SERVER.replace(old, new), manifest)


def in_a_step(line, manifest=MANIFEST):
    return changed(IN_A_STEP, f"{IN_A_STEP}        {line}\n", manifest)


def in_turn(*replies):
    left = iter(replies)
    return lambda body: next(left)


def fresh_name():
    return f"drafted-{uuid.uuid4().hex[:8]}"


def start(user, model, **wanted):
    wanted = {"description": "Double a number.", "model": model, **wanted}
    response = user.http.post("/api/v1/workshop/drafting", json=wanted)
    assert response.status_code == 201, response.text
    return response.json()["id"]


def ended(user, id):
    """The run, with its rounds."""
    eventually(lambda: user.get(f"workshop/runs/{id}")["ended_at"], 600)
    rounds = user.get(f"workshop/runs/{id}/rounds")["results"]
    return user.get(f"workshop/runs/{id}") | {"rounds": rounds}


def draft(user, model, **wanted):
    return ended(user, start(user, model, **wanted))


def told(request):
    return request["messages"][-1]["content"]


def items(request):
    """Those that a model is to write questions for. None if it is asked as a solver."""
    _, heading, lines = told(request).partition("Items:\n")
    return [*map(json.loads, lines.splitlines())] if heading else None


def row(user, model, code):
    """A run that no worker has seen, with one round."""
    name = f"{model.partition('/')[0]}/"
    run = starting.start(user, NewDraft(description="Sums.", model=model, name=name))
    run.rounds.create(number=1, reply=code, code=reply(code + "\n"))
    return run


def table(user, name):
    content = File(io.BytesIO(b"question,answer\nTwo and two?,4\n"), "tasks.csv")
    with wrapping.wrapped(content, {}) as package:
        release = publishing.publish(user, package, name)
    rows.make_ready(release, {"train": [{"question": "Two and two?", "answer": "4"}]})
    return release
