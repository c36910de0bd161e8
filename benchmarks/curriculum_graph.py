"""A curriculum's two similarities, built by a real hub from reasoning-gym's questions.

python -m benchmarks.curriculum_graph
"""

import contextlib
import random
import string
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import click
import httpx
import numpy as np
import psutil
from scipy import sparse
from sklearn.feature_extraction.text import TfidfVectorizer

from benchmarks import servers
from benchmarks.servers import Server
from training.curriculum.features import graph
from training.curriculum.features.materials import Material
from training.curriculum.pools import bundles
from training.curriculum.scheduling.scheduler import DEFAULT
from training.curriculum.scheduling.shapes import Floats, Indexes, Vectors

# By the library's own categories, which the hub is never told.
CATEGORIES = {
    "algebra": "complex_arithmetic intermediate_integration polynomial_equations "
    "polynomial_multiplication simple_equations simple_integration",
    "algorithmic": "base_conversion binary_matrix caesar_cipher graph_color isomorphic_strings "
    "letter_counting number_sorting ransom_note rotate_matrix spell_backward spiral_matrix "
    "word_sorting",
    "arithmetic": "basic_arithmetic calendar_arithmetic chain_sum count_bits decimal_arithmetic "
    "fraction_simplification gcd gsm_symbolic lcm leg_counting prime_factorization time_intervals",
    "games": "countdown emoji_mystery kakurasu mahjong_puzzle maze mini_sudoku puzzle24 survo "
    "tower_of_hanoi",
    "graphs": "course_schedule family_relationships largest_island path_star quantum_lock "
    "shortest_path",
    "logic": "aiw circuit_logic knights_knaves propositional_logic self_reference syllogism",
}
GENERATORS = {name: kind for kind, names in CATEGORIES.items() for name in names.split()}
EACH, BATCH, STEPS = 50, 64, 20
INSIDE, ACROSS = 6, 12
GENERATOR = np.repeat(np.arange(len(GENERATORS)), EACH)
CATEGORY = np.repeat(list(GENERATORS.values()), EACH)


class Built(NamedTuple):
    path: str
    seconds: float
    worker_cpu: float
    concrete: Vectors
    abstract: Vectors


class Hub:
    def __init__(self, server: Server, http: httpx.Client) -> None:
        self.server, self.http = server, http

    def post(self, path: str, **body: Any) -> Any:
        return self.http.post(path, json=body).raise_for_status().json()

    def build(self, **wanted: Any) -> Built:
        began, cpu = time.perf_counter(), self.cpu("jobs")
        id = self.post("/api/v1/curricula", batch_size=BATCH, **wanted)["id"]
        path = f"/api/v1/curricula/{id}"
        while (state := self.http.get(path).json())["status"] == "preparing":
            time.sleep(0.2)
        if state["status"] != "ready":
            raise RuntimeError(state["error"])
        spent = time.perf_counter() - began, self.cpu("jobs") - cpu
        assert self.server.data
        (file,) = self.server.data.glob(f"files/curricula/{id.replace('-', '')}/pool*")
        return Built(path, *spent, **bundles.read(file, "concrete", "abstract"))

    def step_cpu(self, path: str) -> Floats:
        """The gateway's seconds for each batch and its report."""
        chance, clock = np.random.default_rng(0), [self.cpu("gateway")]
        for step in range(STEPS):
            tasks = self.post(f"{path}/batches", step=step)["tasks"]
            groups = [{"task": each["id"], "rewards": chance.random(8).tolist()} for each in tasks]
            self.post(f"{path}/results", step=step, groups=groups)
            clock.append(self.cpu("gateway"))
        return np.diff(clock)

    def cpu(self, service: str) -> float:
        return sum(self._process(service).cpu_times()[:2])

    def peak_mb(self, service: str) -> float:
        status = Path(f"/proc/{self._process(service).pid}/status").read_text()
        return int(status.partition("VmHWM:")[2].split()[0]) / 1024

    def _process(self, service: str) -> psutil.Process:
        return next(each for each in self.server.process.children() if service in each.cmdline())


@click.command()
@click.option("--copies", type=click.IntRange(0), default=100, help="For the large pool, or 0.")
@click.option("--strategy", default=DEFAULT, show_default=True)
def main(copies: int, strategy: str) -> None:
    with _hub() as hub:
        _publish(hub.server)
        pool = [{"environment": "gym", "variant": name, "limit": EACH} for name in GENERATORS]
        small = hub.build(environments=pool, strategy=strategy)
        questions = _questions(hub)
        _report(hub, small)
    _report_peer(questions)
    _report_neighbours(small.concrete, small.abstract)
    if copies:
        tasks = list(_varied(questions, copies))
        with _hub() as hub:
            large = hub.build(tasks=tasks, strategy=strategy)
            _report(hub, large)
        first = slice(len(questions))
        _report_neighbours(large.concrete[first], large.abstract[first])
        exact, _ = graph.vectors([Material(task["text"]) for task in tasks[first]])
        error = np.abs(_products(large.concrete[first]) - _products(exact))
        click.echo(f"From exact: {error.mean():.3f} on average, {np.quantile(error, 0.99):.3f} p99")


def _publish(server: Server) -> None:
    manifest = f'format = "reasoning-gym"\nentry = "{", ".join(GENERATORS)}"\n'
    with tempfile.TemporaryDirectory() as folder:
        pinned = 'dependencies = ["reasoning-gym==0.1.25"]\n'
        Path(folder, "rollyard.toml").write_text(manifest + pinned)
        servers.publish(server, Path(folder), "gym")


def _questions(hub: Hub) -> list[str]:
    ranges = (
        hub.post(f"/admin/gym/{name}/task_range", split="train", stop=EACH) for name in GENERATORS
    )
    return [task["question"] for each in ranges for task in each["tasks"]]


def _varied(questions: list[str], copies: int) -> Iterator[dict[str, str]]:
    """Made-up words make every text distinct, and the vocabulary grow with the pool."""
    chance = random.Random(0)
    for copy in range(copies):
        for at, question in enumerate(questions):
            words = ("".join(chance.choices(string.ascii_lowercase, k=6)) for _ in range(5))
            text = f"{question} {' '.join(words)}"
            yield {"id": f"{copy}/{at}", "environment": f"{copy}/{at // EACH}", "text": text}


def _report(hub: Hub, built: Built) -> None:
    steps = hub.step_cpu(built.path)
    click.echo(f"\n{built.concrete.shape[0]:,} tasks")
    click.echo(f"Ready in {built.seconds:.0f} s, with {built.worker_cpu:.0f} s of the worker's CPU")
    click.echo(f"The gateway's CPU: {np.median(steps):.2f} s a step, {steps.max():.2f} s at most")
    worker, gateway = hub.peak_mb("jobs"), hub.peak_mb("gateway")
    click.echo(f"Peak memory: {worker:,.0f} MB in the worker, {gateway:,.0f} MB in the gateway")


def _report_peer(questions: list[str]) -> None:
    began = time.process_time()
    graph.vectors(list(map(Material, questions)))
    ours, began = time.process_time() - began, time.process_time()
    for terms in ({"ngram_range": (1, 2)}, {"analyzer": "char_wb", "ngram_range": (3, 5)}):
        TfidfVectorizer(max_features=35_000, sublinear_tf=True, **terms).fit_transform(questions)
    peer = time.process_time() - began
    click.echo(f"Texts of {np.mean(list(map(len, questions))):.0f} characters on average")
    click.echo(f"Both similarities: {ours:.1f} s of CPU, {ours / peer:.2f} of scikit-learn's")


def _report_neighbours(concrete: Vectors, abstract: Vectors) -> None:
    """Of the first 2,550 tasks. Chance is what neighbours drawn from the same tasks would give."""
    others, strangers = ~np.eye(len(GENERATOR), dtype=bool), GENERATOR[:, None] != GENERATOR
    for title, vectors, labels, among, count in (
        ("Concrete neighbours of the same generator", concrete, GENERATOR, others, INSIDE),
        (
            "Other generators' concrete ones of the same category",
            concrete,
            CATEGORY,
            strangers,
            ACROSS,
        ),
        (
            "Other generators' abstract ones of the same category",
            abstract,
            CATEGORY,
            strangers,
            ACROSS,
        ),
    ):
        alike = labels[:, None] == labels
        nearest = _nearest(np.where(among, _products(vectors), -np.inf), count)
        found = np.take_along_axis(alike, nearest, axis=1).mean()
        click.echo(f"{title}: {found:.1%}, and {alike[among].mean():.1%} by chance")


def _nearest(products: Floats, count: int) -> Indexes:
    """Ties go by lot, since the tasks stand in the order of their labels."""
    lots = np.random.default_rng(0).random(products.shape)
    return np.lexsort((lots, -products))[:, :count]


def _products(vectors: Vectors) -> Floats:
    products = vectors @ vectors.T
    return np.asarray(products.toarray() if sparse.issparse(products) else products)


@contextlib.contextmanager
def _hub() -> Iterator[Hub]:
    with (
        tempfile.TemporaryDirectory() as folder,
        servers.empty_hub(Path(folder)) as server,
        httpx.Client(
            base_url=f"http://127.0.0.1:{server.port}", headers=server.headers, timeout=600
        ) as http,
    ):
        yield Hub(server, http)


if __name__ == "__main__":
    main()
