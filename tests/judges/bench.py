"""A scripted judge that does what the answer before it says."""

import asyncio
import json
import re
import threading

from tests.scripted import refusal


def shown(body):
    return json.loads(body["messages"][1]["content"])


def ruling(**verdict):
    return json.dumps({"reasoning": "As I see it.", **verdict})


class Judge:
    """It scores an answer by the number in it, prefers the longer of two, and rates a rubric by
    how often its text is in the answer."""

    def __init__(self):
        self.proposals = []  # What it proposes, for one group after another.
        self.adjourned = threading.Event()  # While set, it sits on work that says "hold".

    async def __call__(self, body):
        if len(body["messages"]) == 1:
            return "OK"
        data = shown(body)
        pair = [data[place]["answer"] for place in ("first", "second") if place in data]
        work = " ".join(pair) or data.get("answer", "")
        # An episode that was cut short has steps, and no answer.
        while "hold" in f"{work} {data.get('steps_to_score')}" and self.adjourned.is_set():
            await asyncio.sleep(0.02)
        if "garble" in work:
            return "Seven, I think."
        if "choke" in work:
            return refusal(500)
        if pair:
            first, second = map(len, pair)
            return ruling(winner=("second", "tie", "first")[(first >= second) + (first > second)])
        if "answers" in data:
            proposed = self.proposals.pop(0) if self.proposals else {}
            return ruling(rubrics=[{"text": t, "weight": w} for t, w in proposed.items()])
        if "rubric" in data:
            return ruling(score=min(2, work.count(data["rubric"])))
        if "steps_to_score" in data:
            return ruling(score=data["steps_to_score"][0]["step"] + 1)
        if "Answer this question" in body["messages"][0]["content"]:
            return ruling(verdict="yes" if "please" in work else "no")
        number = re.search(r"worth ([\d.]+)", work)
        return ruling(score=float(number[1]) if number else 0)
