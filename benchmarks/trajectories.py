"""How long a long episode's page takes to open, against short ones on the same hub.

python -m benchmarks.trajectories
"""

import statistics
import tempfile
import time
from pathlib import Path

import click
import httpx

from benchmarks import servers
from benchmarks.servers import Server

# One that fills a page, and one as short as most are.
FULL_PAGE, FEW = 20, 5
HEADER = f"""
| Request | Median | Against {FULL_PAGE} steps | Against {FEW} steps |
|---|--:|--:|--:|"""


@click.command()
@click.option("--steps", type=click.IntRange(100, 1_000_000), default=10_000, show_default=True)
@click.option("--rounds", type=click.IntRange(1, 1000), default=50, show_default=True)
def main(steps: int, rounds: int) -> None:
    with tempfile.TemporaryDirectory() as name:
        package = servers.write_counter("ors-sdk", Path(name))
        with servers.hub(package, Path(name)) as hub, _logged_in(hub) as client:
            few, full, long = (_play(client, hub, count) for count in (FEW, FULL_PAGE, steps))
            middle, last = steps // 2, steps - 1
            requests = {
                f"{FEW} steps": (few, f'id="step-{FEW - 1}"'),
                f"{FULL_PAGE} steps": (full, f'id="step-{FULL_PAGE - 1}"'),
                f"{steps:,} steps, the first": (long, 'id="step-0"'),
                f"{steps:,} steps, a middle one": (f"{long}?step={middle}", f'id="step-{middle}"'),
                f"{steps:,} steps, the last": (f"{long}?step={last}", f'id="step-{last}"'),
                f"{steps:,} steps, the chart (after the page shows)": (f"{long}chart/", "<rect"),
            }
            # In turns, so that a busy moment falls on all of them alike.
            timings = [[_time(client, *one) for one in requests.values()] for _ in range(rounds)]
    medians = [statistics.median(column) for column in zip(*timings, strict=True)]
    click.echo(HEADER)
    for label, median in zip(requests, medians, strict=True):
        ratios = f"{median / medians[1]:.2f} | {median / medians[0]:.2f}"
        click.echo(f"| {label} | {median * 1000:.1f} ms | {ratios} |")


def _logged_in(hub: Server) -> httpx.Client:
    assert hub.data
    address = f"http://127.0.0.1:{hub.port}"
    login = httpx.get(f"{address}/accounts/login/")
    form = {
        "username": "admin",
        "password": (hub.data / "admin-password").read_text(),
        "csrfmiddlewaretoken": login.cookies["csrftoken"],
    }
    cookies = httpx.post(login.url, data=form, cookies=login.cookies).cookies
    return httpx.Client(base_url=address, cookies=cookies, timeout=60)


def _play(client: httpx.Client, hub: Server, steps: int) -> str:
    """Really played, on the task that no count finishes. Returns the episode's page."""

    def post(path: str, **body: object) -> httpx.Response:
        return client.post(f"/api/v1/{path}", json=body, headers=hub.headers).raise_for_status()

    id = post("episodes", environment=hub.env_name, split="train", index=1).json()["id"]
    for seq in range(steps):
        post(f"episodes/{id}/steps", seq=seq, tool="add", input={"amount": 1})
    return str(post(f"episodes/{id}/close").json()["page"])


def _time(client: httpx.Client, path: str, expected: str) -> float:
    began = time.perf_counter()
    response = client.get(path)
    seconds = time.perf_counter() - began
    if expected not in response.raise_for_status().text:
        raise RuntimeError(f"{path} does not show {expected}")
    return seconds


if __name__ == "__main__":
    main()
