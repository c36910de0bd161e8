"""The hub and this node, as Prometheus's families of metrics."""

import contextlib
import itertools
import logging
import shutil
import time
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, get_args

from django.conf import settings
from django.db import connection
from django.db.models import Count
from prometheus_client.core import (
    CounterMetricFamily,
    GaugeMetricFamily,
    HistogramMetricFamily,
    Metric,
)
from prometheus_client.registry import Collector
from prometheus_client.utils import floatToGoString

from episodes.shapes import FaultKind, FaultSource
from hub.fleet import State
from hub.monitoring import overview, probes
from hub.monitoring.overview import Overview
from hub.monitoring.probes import Answer
from nodes import tallies
from nodes.equipment import Kind
from rollyard import __version__
from sandboxes.models import Template
from training.runs.queue import census

logger = logging.getLogger(__name__)

# With the probes before it, under the ten seconds that Prometheus waits by default.
HUB_SECONDS = 6
# A series that appears with its first event hides that event from `rate()`.
_EVERY_FAULT = [" ".join(p) for p in itertools.product(get_args(FaultSource), get_args(FaultKind))]


class Scrape(Collector):
    def __init__(self, *, node: bool, hub: bool) -> None:
        self._node, self._hub = node, hub

    def collect(self) -> Iterator[Metric]:
        database, *others = probes.ask_all().answers
        if self._node:
            yield from _of_this_node([database, *others])
        if self._hub and database.up:
            yield from _of_the_hub()


def _of_this_node(answers: list[Answer]) -> Iterator[Metric]:
    """Nothing here needs the database."""
    report = tallies.of_node()
    yield from (_histogram(each, report.counts.get(each.name, {})) for each in tallies.SPREADS)
    yield from (_counter(each, report.counts.get(each.name, {})) for each in tallies.COUNTS)
    yield from _of_the_gateways(report.gateways)
    up = {answer.service: answer.up for answer in answers}
    yield _gauges("service_up", "Whether it answers this node in time.", "service", up)
    disk = shutil.disk_usage(settings.DATA_DIR)
    yield _gauge("disk_free_bytes", "Room left on the data folder's disk.", disk.free)
    yield _gauge("disk_size_bytes", "The size of the data folder's disk.", disk.total)
    facts = {(settings.NODE_NAME, __version__, settings.SANDBOX): 1}
    yield _table("info", "The node that answered.", ["node", "version", "sandbox"], facts)


def _of_the_gateways(reports: Mapping[str, tallies.Report]) -> Iterator[Metric]:
    def worst(level: str) -> float:
        return max((report.levels.get(level, 0) for report in reports.values()), default=0)

    sandboxes = sum(report.levels.get("sandboxes", 0) for report in reports.values())
    yield _gauge("sandboxes", "Sandboxes that this node's gateways hold.", sandboxes)
    yield _gauge("sandbox_capacity", "The most that they may hold.", settings.MOST_LIVE_EPISODES)
    meaning = "How long the slowest of the gateways' commits in progress has taken."
    yield _gauge("journal_wait_seconds", meaning, worst("journal_wait"))
    meaning = "Whether a gateway refuses steps, for lack of its database or of disk."
    yield _gauge("journal_stalled", meaning, worst("journal_stalled"))
    ages = {number: time.monotonic() - each.at for number, each in reports.items() if each.at}
    yield _gauges("gateway_silence_seconds", "Since it last wrote its totals.", "gateway", ages)


def _read_the_hub() -> list[Metric]:
    with contextlib.closing(connection):
        now = overview.take()
        work = *_of_the_work(now), *_of_the_training()
        return [*_of_the_nodes(now), _templates(), *work, *_of_the_advice(now)]


_HUB = probes.Probe("hub", "", _read_the_hub)


def _of_the_hub() -> list[Metric]:
    """None, if they cannot be read. A missing series means unknown, and a zero would cost nodes."""
    answer = _HUB.start(seconds=HUB_SECONDS)()
    if not answer.up:
        logger.warning("The hub's metrics could not be read. %s", answer.problem)
    return answer.result or []


def _of_the_nodes(now: Overview) -> Iterator[Metric]:
    states = Counter(node.state for node in now.nodes)
    yield _gauges("nodes", "Nodes.", "state", {state: states[state] for state in get_args(State)})
    each = {(node.name, s): node.state == s for node in now.nodes for s in get_args(State)}
    yield _table("node_state", "1 for the state that it is in.", ["node", "state"], each)
    for field, meaning in {
        "episodes": "Its running episodes.",
        "sandboxes": "Those of its episodes, replays and agents.",
        "capacity": "The most sandboxes that its gateways hold.",
        "gateways": "Its gateways that answer.",
        "jobs": "Its running jobs.",
    }.items():
        values = {node.name: getattr(node, field) for node in now.nodes}
        yield _gauges(f"node_{field}", meaning, "node", values)


def _templates() -> Metric:
    counted = Template.objects.values_list("node", "status").annotate(Count("pk"))
    values = {(node, status): count for node, status, count in counted}
    return _table("node_templates", "Its templates.", ["node", "status"], values)


def _of_the_work(now: Overview) -> Iterator[Metric]:
    yield _gauge("live_episodes", "Running episodes.", sum(node.episodes for node in now.nodes))
    capacity = sum(node.capacity for node in now.nodes if node.state == "serving")
    yield _gauge("capacity", "The most sandboxes that the serving nodes hold.", capacity)
    jobs = {"queued": now.jobs.queued, "running": now.jobs.running}
    yield _gauges("jobs", "Jobs that have not ended.", "status", jobs)
    meaning = "The age of the oldest queued job."
    yield _gauge("oldest_queued_job_seconds", meaning, now.jobs.oldest_seconds)
    depths = {name: depth for name, depth in now.queues.items() if depth is not None}
    yield _gauges("queue_depth", "Messages that no worker has taken.", "queue", depths)


def _of_the_training() -> Iterator[Metric]:
    meaning = "Training runs that are due, and have no devices yet."
    yield _gauges("training_runs_queued", meaning, "kind", census.depths())
    states = Counter((each.kind, each.state) for each in census.devices())
    every = itertools.product(get_args(Kind), get_args(census.DeviceState))
    counts = {pair: states[pair] for pair in every}
    yield _table("training_devices", "The workers' GPUs and CPU slots.", ["kind", "state"], counts)


def _of_the_advice(now: Overview) -> Iterator[Metric]:
    advice = now.advice
    yield _gauge("nodes_wanted", "How many nodes should serve episodes.", advice.wanted)
    yield _gauge("nodes_serving_episodes", "How many do.", advice.serving)
    yield _gauge("peak_demand", "The sandboxes that they should have room for.", advice.peak)
    actions = {(name, "resume"): 1 for name in advice.resume}
    actions |= {(advice.drain, "drain"): 1} if advice.drain else {}
    yield _table("node_advice", "What to do with a node now.", ["node", "action"], actions)


def _histogram(spread: tallies.Spread, values: Mapping[str, float]) -> Metric:
    counts = itertools.accumulate(values.get(str(bound), 0) for bound in spread.bounds)
    buckets = list(zip(map(floatToGoString, spread.bounds), counts, strict=True))
    total = values.get(tallies.SUM, 0)
    return HistogramMetricFamily(f"rollyard_{spread.name}", spread.meaning, buckets, total)


def _counter(count: tallies.Count, values: Mapping[str, float]) -> Metric:
    family = CounterMetricFamily(f"rollyard_{count.name}", count.meaning, labels=count.labels)
    expected: Iterable[str] = _EVERY_FAULT if count is tallies.FAULTS else ()
    for key in sorted({*expected, *values}):
        family.add_metric(key.split(" "), values.get(key, 0))
    return family


def _gauge(name: str, meaning: str, value: float) -> Metric:
    return GaugeMetricFamily(f"rollyard_{name}", meaning, value)


def _gauges(name: str, meaning: str, label: str, values: Mapping[str, float]) -> Metric:
    return _table(name, meaning, [label], {(key,): value for key, value in values.items()})


def _table(name: str, meaning: str, labels: list[str], values: Mapping[Any, float]) -> Metric:
    family = GaugeMetricFamily(f"rollyard_{name}", meaning, labels=labels)
    for key, value in values.items():
        family.add_metric(key, value)
    return family
