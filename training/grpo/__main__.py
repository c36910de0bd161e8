"""`python -m training.grpo RUN ...`, alone or under torchrun. The first process plays and reports.

It is given ROLLYARD_URL, ROLLYARD_TOKEN and ROLLYARD_ENGINE_KEY. In its folder, a file `pause` asks
it to store a checkpoint and stop, and it leaves `outcome.json`. Without that it has crashed.
"""

import logging
import os
import sys
from pathlib import Path

import click
import msgspec

from rollyard import HubError
from rollyard._client.seats import is_refusal
from training.grpo import engines
from training.grpo.hub import Hub
from training.grpo.learner import Learner
from training.grpo.loop import Training
from training.grpo.rows import CannotLearn, OutOfMemory
from training.reports import Outcome


@click.command(help=__doc__)
@click.argument("run")
@click.option("--folder", required=True, type=click.Path(exists=True, path_type=Path))
@click.option("--engine-url", required=True)
@click.option("--engine", required=True, type=click.Choice(list(engines.FULL_WEIGHTS)))
def main(run: str, folder: Path, engine_url: str, engine: str) -> None:
    logging.basicConfig(format="%(message)s")
    logging.getLogger("training").setLevel(logging.INFO)
    try:
        outcome = _train(Hub(run), folder, engine_url, engine)
    except OutOfMemory as error:
        outcome = Outcome("out_of_memory", str(error))
    except CannotLearn as error:
        outcome = Outcome("failed", str(error))
    except HubError as error:
        # The next attempt may find another gateway, and goes on from the checkpoint.
        outcome = Outcome("failed" if is_refusal(error) else "interrupted", str(error))
    if outcome:
        (folder / "outcome.json").write_bytes(msgspec.json.encode(outcome))
        sys.exit(outcome.detail or None)


def _train(hub: Hub, folder: Path, engine_url: str, engine_name: str) -> Outcome | None:
    run = hub.run
    with Learner(run.base, run.revision, run.plan) as learner:
        if not learner.leads:
            learner.follow()
            return None
        kind = engines.Engine if run.plan.lora_rank else engines.FULL_WEIGHTS[engine_name]
        key = os.environ.get("ROLLYARD_ENGINE_KEY", "")
        engine = kind(engine_url, key, folder / "weights", run.base)
        return Training(hub, engine, learner, folder).run()


if __name__ == "__main__":
    main()
