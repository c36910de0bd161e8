import random
from collections import Counter, defaultdict
from uuid import UUID

from hypothesis import given, settings
from hypothesis import strategies as st

from training.runs.queue.fairness import Request, Share, Wait, decide, in_turn

quick = settings(max_examples=60)


def worker(name, count):
    return {name: [f"{name}{number}" for number in range(count)]}


def request(number, owner=0, each=1, **others):
    return Request(UUID(int=number), owner, each, **{"since": number} | others)


def admitted(decisions):
    return {asked: found for asked, found in decisions.items() if not isinstance(found, Wait)}


@st.composite
def scenes(draw):
    """Drawn from a seed, since drawing each field would take most of the time."""
    chance = random.Random(draw(st.integers(0, 2**32)))
    workers = {}
    for name in "abcd"[: chance.randint(0, 4)]:
        workers |= worker(name, chance.randint(0, 8))
    taken = {each for devices in workers.values() for each in devices if chance.random() < 0.3}
    shares = {
        owner: Share(chance.randint(0, 3), chance.random(), chance.choice([2, 6, 99]), owner % 2)
        for owner in range(3)
    }
    requests = [
        request(
            number,
            chance.randrange(3),
            chance.choice([1, 1, 2, 4]),
            nodes=chance.choice([1, 1, 2]),
            priority=chance.randint(-1, 1),
            urgent=chance.random() < 0.1,
        )
        for number in range(chance.randint(1, 12))
    ]
    return requests, workers, taken, shares


@quick
@given(scenes())
def test_each_gets_all_that_it_asked_for_or_nothing_and_no_device_is_given_twice(scene):
    requests, workers, taken, shares = scene
    decisions = decide(*scene)
    assert set(decisions) == set(requests)
    given_out, sizes = Counter(taken), Counter()
    for asked, found in admitted(decisions).items():
        assert [len(devices) for devices in found.values()] == [asked.each] * asked.nodes
        assert all(set(devices) <= set(workers[node]) for node, devices in found.items())
        given_out.update(device for devices in found.values() for device in devices)
        sizes[asked.owner] += asked.size
    assert set(given_out.values()) <= {1}
    for owner, size in sizes.items():
        assert size + shares[owner].held + shares[owner].held_besides <= shares[owner].quota


@quick
@given(scenes())
def test_the_order_of_the_input_changes_nothing(scene):
    requests, *rest = scene
    assert list(decide(requests[::-1], *rest).items()) == list(decide(*scene).items())


@quick
@given(scenes())
def test_the_first_in_turn_starts_whenever_there_is_room_for_it(scene):
    requests, workers, taken, shares = scene
    first = next(in_turn(requests, shares))
    share = shares[first.owner]
    roomy = sum(len(set(devices) - taken) >= first.each for devices in workers.values())
    fits = roomy >= first.nodes and share.held + share.held_besides + first.size <= share.quota
    assert (first in admitted(decide(*scene))) == fits


@quick
@given(scenes())
def test_raising_all_of_an_owners_priorities_gains_it_nothing(scene):
    requests, *rest = scene
    raised = [each._replace(priority=each.priority + 50 * (each.owner == 0)) for each in requests]
    before, after = decide(*scene), decide(raised, *rest)
    assert [(a.id, b) for a, b in before.items()] == [(a.id, b) for a, b in after.items()]


@quick
@given(scenes())
def test_urgent_requests_come_first_and_each_owners_go_by_priority_then_age(scene):
    requests, _, _, shares = scene
    order = list(in_turn(requests, shares))
    assert order == sorted(order, key=lambda each: not each.urgent)
    for owner in shares:
        own = [(not r.urgent, -r.priority, r.since) for r in order if r.owner == owner]
        assert own == sorted(own)


def test_owners_share_a_worker_evenly_however_many_they_ask_for():
    requests = [request(number, owner=number // 20) for number in range(26)]
    decisions = decide(requests, worker("a", 8), set(), defaultdict(Share))
    assert Counter(asked.owner for asked in admitted(decisions)) == {0: 4, 1: 4}


def test_a_small_request_goes_where_it_leaves_a_large_node_whole():
    small, large = request(0), request(1, each=4)
    decisions = decide([small, large], worker("a", 4) | worker("b", 2), set(), {0: Share()})
    assert [list(found) for found in decisions.values()] == [["b"], ["a"]]


def test_a_request_that_waits_holds_up_only_the_node_and_quota_that_it_needs():
    large, small, smaller = request(0, each=4), request(1), request(2)
    workers = worker("a", 4) | worker("b", 2)
    decisions = decide([large, small, smaller], workers, {"a0"}, {0: Share(quota=5)})
    assert list(decisions.values()) == [Wait.DEVICES, {"b": ["b0"]}, Wait.QUOTA]


def test_what_can_never_start_holds_up_nothing():
    requests = [request(0, each=9), request(1, each=4), request(2)]
    decisions = decide(requests, worker("a", 4), set(), {0: Share(quota=2)})
    assert [decisions[each] for each in requests] == [Wait.NO_WORKER, Wait.QUOTA, {"a": ["a0"]}]


@settings(max_examples=20)
@given(st.integers(0, 2**32), st.integers(0, 2))
def test_an_endless_stream_of_small_requests_does_not_starve_one_for_everything(seed, its_owner):
    chance, workers = random.Random(seed), worker("a", 4) | worker("b", 4)
    large = request(10_000, its_owner, 4, nodes=2, since=5)
    waiting, running, used = [], {}, Counter({its_owner: 30})
    for tick in range(100):
        running = {asked: each for asked, each in running.items() if each[1] > tick}
        held = Counter(asked.owner for asked in running)
        used += held
        waiting += [request(3 * tick + n, chance.randint(0, 1), since=tick) for n in range(3)]
        waiting += [large] * (tick == 5)
        shares = {owner: Share(held[owner], used[owner]) for owner in range(3)}
        taken = {device for device, _ in running.values()}
        started = admitted(decide(waiting, workers, taken, shares))
        if large in started:
            return
        for asked, found in started.items():
            ((device,),) = found.values()
            running[asked] = device, tick + chance.randint(2, 7)
            waiting.remove(asked)
    raise AssertionError("It never started.")
