import pytest

from tests import packages
from tests.hubs import Hub, eventually
from tests.training.runs import staged

pytestmark = pytest.mark.slow


def test_a_run_starts_while_every_job_thread_is_busy(tmp_path, builds):
    (table := tmp_path / "sums.csv").write_text("question,answer\n2+2?,4\n")
    with Hub(tmp_path / "hub", builds=builds, ROLLYARD_JOBS_AT_ONCE="1") as hub:
        admin = hub.admin
        staged.equip(hub, hub.query("SELECT name FROM nodes_node")[0][0])
        wanted = {"environments": [admin.publish(table)], "base": staged.base(tmp_path / "base")}
        wanted |= {"batch_size": 1, "strategy": "random", "start_at": staged.NEVER}
        run = staged.sure(admin.http.post("/api/v1/training", json=wanted))
        eventually(lambda: admin.get(f"curricula/{run['curriculum']}")["status"] == "ready", 90)

        endless = packages.zipped(
            {"server.py": packages.server(top="import time; time.sleep(999)")}
        )
        build = staged.sure(admin.http.post("/api/v1/releases", files={"file": ("x.zip", endless)}))
        eventually(lambda: admin.get(f"jobs/{build['job']}")["status"] == "running", 90)
        hub.query("UPDATE training_run SET start_at = NULL")
        admin.http.post(f"/api/v1/training/{run['id']}/resume").raise_for_status()

        eventually(lambda: "It has 1 CPU slot" in admin.get(f"jobs/{run['job']}")["log"], 90)
        assert admin.get(f"jobs/{build['job']}")["status"] == "running"


def test_a_node_that_stops_in_order_excuses_its_run(tmp_path, builds):
    with Hub(tmp_path / "hub", builds=builds) as hub:
        (table := tmp_path / "sums.csv").write_text("question,answer\n2+2?,4\n")
        hub.admin.publish(table)
        # Its one job stands for a run's, which would need the `train` extra.
        held = "status = 'running', needs_place = true, leased_until = '2999-01-01'"
        hub.query(f"UPDATE jobs_job SET {held}")
    assert hub.query("SELECT status, pauses FROM jobs_job") == [("queued", 1)]
