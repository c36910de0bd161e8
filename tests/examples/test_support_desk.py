import json
import re
from datetime import date

import pytest

CLOSE = [("close_ticket", {})]


@pytest.fixture(scope="module")
def desk(load_example):
    return load_example("support-desk")["SupportDesk"]


@pytest.fixture(scope="module")
def tasks(desk):
    return desk.list_tasks("train") + desk.list_tasks("test")


@pytest.fixture(scope="module")
def sample(tasks):
    return tasks[::9]


@pytest.fixture
def needing(desk, tasks):
    """Open the first task whose solution starts with this tool."""
    return lambda tool: next(e for e in map(desk, tasks) if e.solution()[0][0] == tool)


class Clerk:
    """Works from the prompt and the tools alone, which shows that they hold all that is needed."""

    def __init__(self, episode, play):
        self.read = lambda tool, **input: play(episode, [(tool, input)]).blocks[0].text
        self.prompt = episode.get_prompt()[0].text
        self.policy = self.read("read_policy")
        self.today = date.fromisoformat(re.search(r"Today is (\S+)\.", self.prompt)[1])
        email = re.search(r"from (\S+):", self.prompt)[1]
        [self.customer] = json.loads(self.read("find_customers", query=email))

    def calls(self):
        return [self.decide(text) for text in self.prompt.split("\n\n")[3:-1]] + CLOSE

    def find_order(self, text):
        if number := re.search(r"\d{6}", text):
            reply = self.read("get_order", order_id=number[0])
            if reply.startswith("{"):
                return json.loads(reply)
        orders = json.loads(self.read("list_orders", customer_id=self.customer["id"]))
        [order] = [o for o in orders if any(p in text for p in o["products"].split(", "))]
        return json.loads(self.read("get_order", order_id=order["id"]))

    def decline(self, order, words):
        rule = re.search(rf"(R\d\d)\. .*{words}", self.policy)[1]
        return "decline_request", {"order_id": order["id"], "rule": rule}

    def decide(self, text):
        order = self.find_order(text)
        if order["customer"] != self.customer:
            return self.decline(order, "who placed")
        if order["status"] == "delivered":
            return self.decide_item(order, text)
        if re.search("bank|twice", text):
            return self.decide_charge(order)
        address = re.search(r"\d+ \w+ \w+, [A-Z]\w+( [A-Z]\w+)?", text)
        if order["status"] != "processing":
            return self.decline(order, "address" if address else "cancelled")
        if address:
            return "change_address", {"order_id": order["id"], "address": address[0]}
        return "cancel_order", {"order_id": order["id"]}

    def decide_charge(self, order):
        settled = [charge for charge in order["charges"] if charge["status"] == "settled"]
        if sum(charge["amount_cents"] for charge in settled) <= order["total_cents"]:
            return self.decline(order, "settled")
        return "refund_charge", {"charge_id": max(settled, key=lambda c: c["charged_at"])["id"]}

    def decide_item(self, order, text):
        [item] = [item for item in order["items"] if item["product"] in text]
        unwanted = re.search("Nothing|my mind|is fine", text)
        rule = "unwanted item" if unwanted else "damaged item"
        window = int(re.search(rf"{rule}.* (\d+) days", self.policy)[1])
        if any(refund["refund_of"] == item["id"] for refund in order["refunds"]):
            return self.decline(order, "again")
        if unwanted and item["final_sale"] == "yes":
            return self.decline(order, "final-sale")
        if (self.today - date.fromisoformat(order["delivered_on"])).days > window:
            return self.decline(order, rule)
        fee = int(re.search(r"(\d+)%", self.policy)[1]) if unwanted else 0
        cents = item["paid_cents"] * (100 - fee) / 100
        return "refund_item", {"item_id": item["id"], "amount_cents": cents}


def test_the_solution_earns_full_reward(desk, sample, play):
    for episode in map(desk, sample):
        end = play(episode, episode.solution())
        assert (end.reward, end.finished, end.metadata) == (1.0, True, {"success": True})


def test_following_the_written_policy_earns_full_reward(desk, sample, play):
    for task in sample:
        episode = desk(task)
        assert play(episode, Clerk(episode, play).calls()).reward == 1.0, task


def test_closing_at_once_earns_nothing(desk, sample, play):
    for episode in map(desk, sample):
        end = play(episode, CLOSE)
        assert (end.reward, end.finished, end.metadata) == (0.0, True, {"success": False})


def test_another_tasks_solution_earns_nothing(desk, sample, play):
    for task, other in zip(sample[:50], sample[4:], strict=False):
        assert play(desk(task), desk(other).solution()).reward == 0.0


def test_two_requests_may_be_handled_in_any_order_but_both_count(desk, tasks, play):
    first, second, close = desk(tasks[3]).solution()
    assert play(desk(tasks[3]), [second, first, close]).reward == 1.0
    assert play(desk(tasks[3]), [first, close]).reward == 0.0


def test_a_change_to_any_other_record_forfeits_the_reward(needing, play):
    case = needing("cancel_order").case
    order, item, charge = (case.records.tables[t][-1]["id"] for t in ("orders", "items", "charges"))
    for extra in [
        ("cancel_order", {"order_id": order}),
        ("change_address", {"order_id": order, "address": "Elsewhere"}),
        ("refund_item", {"item_id": item, "amount_cents": 1}),
        ("refund_charge", {"charge_id": charge}),
        ("decline_request", {"order_id": order, "rule": case.policy.codes["cancel"]}),
    ]:
        episode = needing("cancel_order")
        assert play(episode, [extra, *episode.solution()]).reward == 0.0


def test_a_refund_must_be_exact_and_made_once(needing, play):
    tool, right = needing("refund_item").solution()[0]
    short = {**right, "amount_cents": right["amount_cents"] - 1}
    assert play(needing(tool), [(tool, short), *CLOSE]).reward == 0.0
    assert play(needing(tool), [(tool, right), (tool, right), *CLOSE]).reward == 0.0


def test_a_decline_must_cite_the_right_rule_and_no_other(needing, play):
    episode = needing("decline_request")
    tool, right = episode.solution()[0]
    for code in set(episode.case.policy.codes.values()) - {right["rule"]}:
        wrong = (tool, {**right, "rule": code})
        assert play(needing(tool), [wrong, *CLOSE]).reward == 0.0
        assert play(needing(tool), [wrong, (tool, right), *CLOSE]).reward == 0.0


def test_a_respelled_address_is_read_back_and_accepted(needing, play):
    episode = needing("change_address")
    tool, right = episode.solution()[0]
    address = right["address"].upper().replace(",", "") + "."
    order = {"order_id": int(right["order_id"])}
    reply = play(episode, [(tool, {**order, "address": address}), ("get_order", order)])
    assert address in reply.blocks[0].text
    assert play(episode, CLOSE).reward == 1.0


@pytest.mark.parametrize("junk", ["", "nan", "%", "O'Neil", "\0", "\ud800", "x" * 9999], ids=len)
def test_junk_changes_nothing_and_the_episode_goes_on(desk, tasks, play, junk):
    episode = desk(tasks[0])
    for tool in desk.list_tools().tools:
        if tool.input_schema:
            play(episode, [(tool.name, dict.fromkeys(tool.input_schema["properties"], junk))])
    assert play(episode, episode.solution()).reward == 1.0


def test_stalling_ends_the_episode_and_nothing_pays_afterwards(desk, tasks, play):
    episode = desk(tasks[0])
    end = play(episode, episode.solution()[:-1] + [("read_policy", {})] * 29)
    assert (end.reward, end.finished) == (0.0, True)
    assert play(episode, CLOSE).reward is None


def test_no_ticket_repeats_within_or_across_splits(desk, tasks):
    assert len({desk(task).case.ticket["body"] for task in tasks}) == len(tasks)


def test_a_task_is_the_same_every_time(desk, sample, play):
    for task in sample[:8]:
        first = desk(task)
        start = first.get_prompt(), first.database.outcome()
        play(first, first.solution())
        second = desk(task)
        assert (second.get_prompt(), second.database.outcome()) == start


def test_a_spec_is_only_a_level_and_a_seed(tasks):
    assert all(task.keys() == {"level", "seed"} for task in tasks)
