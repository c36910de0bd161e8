import subprocess
import sys

import psutil
import pytest

from nodes import addresses
from tests.hubs import ROOT, eventually, free_port


def test_an_address_leads_to_its_interface():
    assert addresses.interface_of("127.0.0.1") == "lo"
    assert addresses.interface_of("192.0.2.1") is None


@pytest.mark.engine
@pytest.mark.slow
def test_torchrun_listens_only_where_it_is_told(tmp_path):
    pytest.importorskip("torch")
    port, waiting = free_port(), f"touch {tmp_path}/$RANK; exec sleep 120"
    command = [
        *(sys.executable, "-m", "training.runs.launch.rendezvous", "--nproc-per-node=2"),
        *("--master-addr=127.0.0.1", f"--master-port={port}", "--no-python", "sh", "-c", waiting),
    ]
    with subprocess.Popen(command, cwd=ROOT) as torchrun:
        try:
            eventually(lambda: {path.name for path in tmp_path.iterdir()} == {"0", "1"}, 200)
            sockets = psutil.Process(torchrun.pid).net_connections()
            listening = [each.laddr for each in sockets if each.status == psutil.CONN_LISTEN]
        finally:
            torchrun.terminate()
    assert listening == [("127.0.0.1", port)]
