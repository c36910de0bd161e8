"""Real audits, on a running hub."""

from tests.hubs import eventually


def audited(user, environment, *checks, **scope):
    """The report of one that has ended."""
    wanted = {"checks": checks, **scope}
    started = user.http.post(f"/api/v1/environments/{environment}/audit", json=wanted)
    assert started.status_code == 201, started.text
    id = started.json()["audit"]["id"]
    eventually(lambda: user.get(f"jobs/{id}")["status"] not in ("queued", "running"), 900)
    report = user.get(f"audits/{id}")
    assert report["audit"]["status"] == "succeeded", report["audit"]["error"]
    return report


def found(report):
    return [(each["variant"], each["check"], each["severity"]) for each in report["findings"]]


def passed(report):
    return [(each["variant"], each["check"]) for each in report["passed"]]
