"""`[state] clock` freezes the time of day, and breaks nothing that handles dates or waits."""

import time

import pytest

from tests.packages import write
from tests.wire import Session

pytestmark = pytest.mark.heavy

MOMENT, SECONDS = "2025-01-01 09:00:00", 1735722000

READINGS = """
import datetime as dt, time as t, zoneinfo
from time import gmtime, strftime, time_ns
class Stamp(datetime):
    clock = t.time
written = [datetime.now(), datetime.utcnow(), datetime.today(), Stamp.now(), strftime("%F %T")]
written += [strftime("%F %T", moment) for moment in (gmtime(), t.localtime(), gmtime(None))]
result = {
    "written": set(map(str, written)),
    "seconds": {time(), t.time(), time_ns() / 10**9, Stamp.now().clock()},
    "words": {t.ctime(), t.asctime()},
    "day": str(dt.date.today()),
    "elsewhere": str(datetime.now(tz=dt.timezone(dt.timedelta(hours=9)))),
    "given": [strftime("%Y", gmtime(0)), t.ctime(0)],
}
"""
LIBRARIES = """
import copy, datetime as dt, pickle, sqlite3
import numpy as np, pydantic
class Row(BaseModel):
    at: datetime = pydantic.Field(default_factory=datetime.now, strict=True)
    seconds: float = pydantic.Field(default_factory=time)
now = datetime.now()
assert type(now) is datetime and isinstance(now, dt.date)
assert copy.deepcopy(time)() == pickle.loads(pickle.dumps(time))() == Row().seconds
result = [
    Row.model_validate_json(Row(at=now).model_dump_json()).at,
    Row().at,
    pickle.loads(pickle.dumps(now)),
    sqlite3.connect(":memory:").execute("SELECT ?", [now]).fetchone()[0],
    np.datetime64(now).item(),
]
result = set(map(str, result))
"""
DEADLINE = """
import asyncio, time as t
deadline, turns = time() + 0.0625, 0
while time() < deadline:
    {sleep}(0.015625)
    turns += 1
"""
IN_THE_BACKGROUND = """
import asyncio, subprocess, threading, time as t
async def beat():
    while True:
        await asyncio.sleep(0.001)
def wait_out():
    deadline = time() + 0.01
    while time() < deadline:
        t.sleep(0.001)
heart = asyncio.create_task(beat())
await asyncio.to_thread(wait_out)
subprocess.run(["sleep", "0.02"], timeout=30)
try:
    await asyncio.wait_for(asyncio.Event().wait(), 0.02)
except TimeoutError:
    threading.Event().wait(0.01)
"""


def test_every_way_to_ask_gives_the_moment(run, either_casino):
    assert run(either_casino, READINGS) == {
        "written": {MOMENT},
        "seconds": {SECONDS},
        "words": {"Wed Jan  1 09:00:00 2025"},
        "day": "2025-01-01",
        "elsewhere": "2025-01-01 18:00:00+09:00",
        "given": ["1970", "Thu Jan  1 00:00:00 1970"],
    }


def test_the_import_and_the_making_of_tasks_see_it_too(admin, either_casino):
    session = Session(admin, either_casino)
    listed = session.post("task", split="train", index=0).json()["task"]
    made = session.post("dealer/task", split="train", index=0).json()["task"]
    assert listed["at_import"]["clock"] == [SECONDS, MOMENT]
    assert (listed["listed_at"], made["dealt_at"]) == (MOMENT, SECONDS)


def test_an_episode_starts_at_the_moment_although_making_its_task_slept(run, numpy_casino):
    assert run(numpy_casino, "result = time()", variant="dealer") == SECONDS


def test_libraries_take_its_dates_for_ordinary_ones(run, casino):
    assert run(casino, LIBRARIES) == {MOMENT}


@pytest.mark.slow
def test_pandas_reads_it_too(admin, tmp_path):
    files = {
        "requirements.txt": "ors-sdk==0.1.0\npandas\n",
        "rollyard.toml": f"[state]\nclock = '{MOMENT}'",
    }
    top = "import pandas as pd; from datetime import datetime"
    readings = "pd.Timestamp.now(), pd.to_datetime('today'), pd.Series([datetime.now()])[0]"
    answer = f"{{str(at) for at in ({readings}) if isinstance(at, datetime)}}"
    ledger = admin.publish(write(tmp_path, files, top=top, answer=answer), "--name", "ledger")
    assert admin.start(ledger).say("go") == str({MOMENT})


@pytest.mark.parametrize(
    ("tool", "sleep"), [("run", "t.sleep"), ("run_async", "await asyncio.sleep")]
)
def test_sleeping_moves_it_by_exactly_the_time_asked_for(run, either_casino, tool, sleep):
    report = "result = turns, time(), str(datetime.now())"
    after = run(either_casino, DEADLINE.format(sleep=sleep), report, tool=tool)
    assert after == (4, SECONDS + 0.0625, f"{MOMENT}.062500")
    assert run(either_casino, "result = time()") == SECONDS


def test_time_outs_expire_and_background_work_does_not_move_it(run, either_casino):
    assert run(either_casino, IN_THE_BACKGROUND, "result = time()", tool="run_async") == SECONDS


def test_an_injected_delay_does_not_move_it(run, casino):
    config = {"tool_delay_rate": 1, "tool_delay_seconds": 0.05}
    assert run(casino, "result = time()", config=config) == SECONDS


def test_an_episode_that_reads_it_replays_exactly(admin, either_casino):
    episode = admin.start(either_casino)
    episode.say("run", code=READINGS)
    episode.say("run", code=DEADLINE.format(sleep="t.sleep") + "result = datetime.now()")
    verdict = admin.http.post(f"{episode.path}/replay", json={}).json()
    assert verdict == {"matches": True, "steps": 2, "difference": None, "unseeded": None}


def test_without_the_key_the_clock_is_real(admin, workbench):
    episode, code = admin.start(workbench), "import time; result = time.time()"
    assert time.time() <= float(episode.say("python", source=code)) <= time.time()


def test_the_environments_page_shows_it(admin, casino):
    assert f"frozen at {MOMENT} UTC" in admin.http.get(f"/envs/{casino}/").text
