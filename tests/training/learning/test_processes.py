import os
import socket
import subprocess
import sys

import pytest
import safetensors.torch

from tests.training.learning import teamwork, tiny

pytestmark = pytest.mark.engine


@pytest.fixture(scope="module")
def worked(base, tmp_path_factory):
    """The folder of two processes, of which only the leader read the checkpoint in it."""
    folder, earlier = tmp_path_factory.mktemp("team"), tiny.learner(base)
    earlier.update(tiny.rows(earlier.model, seed=9))
    earlier.save_weights(folder)
    earlier.save_state(folder)
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    launch = ["--nproc-per-node=2", "--master-addr=127.0.0.1", f"--master-port={port}"]
    ran = subprocess.run(
        [
            sys.executable,
            "-m",
            "torch.distributed.run",
            *launch,
            "-m",
            teamwork.__name__,
            base,
            folder,
        ],
        env=os.environ | {"GLOO_SOCKET_IFNAME": socket.if_nameindex()[0][1]},
        capture_output=True,
        text=True,
        timeout=600,
    )
    assert ran.returncode == 0, ran.stderr
    return folder


def test_two_processes_make_the_updates_that_one_does(base, worked):
    alone = teamwork.lead(tiny.learner(base), worked)
    together = safetensors.torch.load_file(worked / "found.safetensors")
    assert together.keys() == alone.keys()
    assert [name for name in alone if not tiny.alike(alone[name], together[name])] == []


def test_the_leader_learns_that_another_process_ran_out_of_memory(worked):
    assert "a sequence of 120 tokens" in (worked / "error").read_text()
