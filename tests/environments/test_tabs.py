"""The frame of an environment's page, and its Overview, Tasks and Releases tabs."""

import html
import re

from environments import yanking
from environments.builds import locks
from environments.models import Release
from tests import distributions, rows
from tests.packages import server

PAGE = "/envs/acme/quiz/"
ANSWERS = {"rollyard.toml": '[tasks]\nprivate = ["answer"]\nheld_out = ["test"]'}


def text(user, path):
    response = rows.browser(user).get(PAGE + path)
    assert response.status_code == 200
    return html.unescape(response.text)


def test_only_writers_have_a_settings_tab(team):
    rows.release(team.writer)
    shown = [">Settings</a>" in text(user, "tools/") for user in (team.writer, team.reader, None)]
    assert shown == [True, False, False]


def test_the_tabs_of_an_old_version_say_so_and_stay_on_it(team):
    rows.release(team.writer)
    rows.release(team.writer, version="2.0")
    old = text(None, "tools/?version=1.0")
    assert "This is version 1.0" in old
    assert f'href="{PAGE}files/?version=1.0"' in old
    assert f'href="{PAGE}tools/?version=2.0"' in old
    assert "rollyard pull acme/quiz@1.0<" in text(None, "?version=1.0")
    assert "This is version" not in text(None, "tools/")


def test_a_release_that_is_not_ready_is_unknown_to_readers(team):
    rows.release(team.writer)
    failed = rows.release(team.writer, version="7.7")
    Release.objects.filter(id=failed.id).update(status="failed")
    rows.release(team.writer, version="2.0")
    assert "7.7" in text(team.writer, "releases/")
    assert "failed to build" in text(team.writer, "files/?version=7.7")
    assert ">7.7<" not in text(team.reader, "releases/")
    for path in ("?version=7.7", "files/?version=7.7", "diff/?from=1.0&to=7.7"):
        assert rows.browser(team.reader).get(PAGE + path).status_code == 404


def test_nothing_starts_on_a_held_out_split(team):
    rows.release(team.writer, files=ANSWERS, tasks=dict(reversed(rows.TASKS.items())))
    overview = text(None, "")
    assert "split='train'" in overview
    assert "split='test'" not in overview
    assert "rollyard pull" not in overview
    assert "train question 0" in text(None, "tasks/")
    listed = rows.program(team.reader).get("/api/v1/environments/acme/quiz/tasks").json()
    assert listed["results"][0]["split"] == "train"


def test_the_tasks_tab_keeps_answers_from_all_and_held_out_tasks_from_readers(team):
    rows.release(team.writer, files=ANSWERS)
    for user in (team.writer, team.reader, None):
        train, test = (text(user, f"tasks/?split={split}") for split in ("train", "test"))
        assert "train question 2" in train
        assert not re.search("-key-|rollyard_task", train + test)
        assert ("test question" in test) is (user is team.writer)
        assert ("only the environment's writers can list" in test) is (user is not team.writer)


def test_any_index_can_be_jumped_to(team):
    rows.release(team.writer, tasks={"a & b": [{"n": f"task-{n}"} for n in range(120)]})

    def shown(index):
        return [int(n) for n in re.findall(r"task-(\d+)", text(None, f"tasks/?index={index}"))]

    assert shown("") == list(range(50))
    assert shown(97) == list(range(97, 120))
    assert shown(-1) == [119]
    assert '?version=1.0&variant=tiny&split=a+%26+b&index=7"' in text(None, "tasks/")
    assert "has 120 tasks" in text(None, f"tasks/?index={10**30}")
    statuses = {"index=x": 422, "split=%00": 422, "split=other": 400, "variant=other": 404}
    for query, status in statuses.items():
        assert rows.browser().get(f"{PAGE}tasks/?{query}").status_code == status


def test_long_wide_and_hostile_tasks_fit_the_table(team):
    wide = {f"field{n}": n for n in range(10)}
    tasks = [{"<b>": "<script>" + "x" * 9000}, wide, {"<b>": None}]
    rows.release(team.writer, tasks={"train": tasks, "empty": []})
    page = rows.browser().get(f"{PAGE}tasks/").text
    assert not re.search("<script>|<b>", page)
    assert '{"field7": 7, "field8": 8, "field9": 9}' in html.unescape(page)
    [address] = re.findall(r'5,008 more characters are in <a href="(\S+)"', html.unescape(page))
    assert rows.program(team.reader).get(address).json()["results"][0]["task"] == tasks[0]
    assert "No tasks" in text(None, "tasks/?split=empty")


def test_a_split_made_by_index_is_explained(team):
    release = rows.release(team.writer)
    release.variants_data[0]["splits"][0] |= {"listed": False, "made": True, "count": 10**12}
    release.save()
    assert "from 0 to 999,999,999,999" in text(None, "tasks/")


def test_a_writer_yanks_with_a_reason_and_unyanks(team):
    rows.release(team.writer)
    page = rows.release(team.writer, version="2.0").get_absolute_url()
    writer = rows.browser(team.writer)
    assert writer.post(f"{page}yank/", {"reason": " "}).status_code == 422
    assert writer.get(f"{page}yank/").status_code == 405
    assert writer.post(f"{page}yank/", {"reason": "Task 3 is wrong."}).url == page
    assert "yanked:</strong> Task 3 is wrong." in text(None, "tasks/?version=2.0")
    assert "Task 3 is wrong." in text(None, "releases/")

    for user in (team.reader, team.outsider, None):
        assert "yank/" not in rows.browser(user).get(page).text
        for action in ("yank", "unyank"):
            assert rows.browser(user).post(f"{page}{action}/", {"reason": "No."}).status_code == 403
    assert f"{page}unyank/" in writer.get(page).text
    writer.post(f"{page}unyank/")
    assert "yanked" not in text(None, "releases/")


def test_the_pip_command_is_shown_to_those_who_may_download_the_wheel(team):
    variants = rows.release(team.owner, "other").variants_data
    for version, rules in (("1.0", ""), ("2.0", ANSWERS["rollyard.toml"])):
        files = {"quiz/server.py": server(), "quiz/rollyard.toml": rules}
        release = distributions.publish(team.writer, distributions.wheel("quiz", version, files))
        release.status, release.variants_data = "ready", variants
        release.save()
        yanking.choose_latest(release.environment)
    [address] = re.findall(r"pip install 'http://testserver(\S+)#sha256=", text(None, "?version=1"))
    assert rows.browser().get(address).status_code == 200
    for path in ("", "releases/2.0/"):
        assert [".whl" in text(user, path) for user in (team.writer, team.reader)] == [True, False]


def test_a_library_is_shown_as_one_to_install(team):
    rows.release(team.writer)
    distributions.publish(team.writer, distributions.wheel("quiz", "2.0"))
    page = rows.browser().get(f"{PAGE}?version=2.0", follow=True).text
    assert ("no environment to play" in page, "quiz-2.0-py3-none-any.whl" in page) == (True, True)
    assert "is a library" in text(None, "files/?version=2.0")


def test_a_lock_is_shown_without_its_addresses():
    lock = (
        "--index-url https://user:password@index.invalid/simple\n"
        "anyio==4.1.0 \\\n    --hash=sha256:00\n"
        "uvicorn[standard]==0.35 ; sys_platform == 'linux'\n"
        "mine @ https://user:password@files.invalid/mine.whl\n"
    )
    assert locks.packages(lock) == {"anyio": "4.1.0", "uvicorn": "0.35", "mine": "from a URL"}
