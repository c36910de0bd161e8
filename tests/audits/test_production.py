"""The checks that are told what production is like."""

from pathlib import Path

import pytest

from tests.audits.asking import audited, found, passed

REAL = [
    {"email": "kim@example.com", "text": "Order 12 has not arrived."},
    {"email": "", "text": "wher is my ordr?? pls help"},
    {"text": "Order 77 arrived broken!!"},
    {"email": "lee@example.com", "text": "Please cancel order 31."},
    {"email": "sam@example.com", "text": "order 5 still hasnt arrived"},
]


def tool(name, **kinds):
    properties = {key: {"type": kind} for key, kind in kinds.items()}
    schema = {"type": "object", "properties": properties, "required": list(kinds)}
    return {"name": name, "description": "", "input_schema": schema}


@pytest.fixture(scope="module")
def helpdesk(admin):
    return admin.publish(Path(__file__).with_name("helpdesk"))


def test_without_production_they_are_skipped_and_say_what_they_need(admin, helpdesk):
    report = audited(admin, helpdesk, "too-tidy", "load", "split-overlap", variants=["tidy"])
    reasons = {each["check"]: each["reason"] for each in report["skipped"]}
    assert "--production-sample" in reasons["too-tidy"]
    assert "--rate" in reasons["load"]
    assert passed(report) == [("tidy", "split-overlap")]


@pytest.mark.parametrize("real", [REAL, [each["text"] for each in REAL]], ids=["records", "texts"])
def test_tasks_that_lack_the_mess_of_real_inputs_are_too_tidy(admin, helpdesk, real):
    scope = {"variants": ["sound", "tidy"], "production_sample": real}
    report = audited(admin, helpdesk, "too-tidy", **scope)
    assert found(report) == [("tidy", "too-tidy", "warning")]
    assert passed(report) == [("sound", "too-tidy")]
    detail = report["findings"][0]["detail"]
    assert "typos (40% against 0%)" in detail
    assert ("missing fields (40% against 0%)" in detail) == (real is REAL)


def test_tools_are_compared_with_those_of_production(admin, helpdesk):
    def compared(*tools):
        return audited(
            admin, helpdesk, "tools-mismatch", variants=["sound"], production_tools=tools
        )

    same = compared(tool("list_queues"), tool("route", queue="string"))
    assert passed(same) == [("sound", "tools-mismatch")]
    refused, unused = compared(tool("route", queue="integer"), tool("escalate"))["findings"]
    assert (refused["severity"], unused["severity"]) == ("blocking", "warning")
    assert "production has no `list_queues`; `route.queue` is of type string" in refused["detail"]
    assert "only production has `escalate`" in unused["detail"]


@pytest.mark.slow
def test_faults_that_come_only_at_the_rate_are_found(admin, helpdesk):
    report = audited(admin, helpdesk, "load", variants=["sound", "throttled"], rate=50)
    assert [each[:2] for each in found(report)] == [("throttled", "load")]
    proof = admin.get(f"episodes/{report['findings'][0]['episodes'][0]}")
    assert proof["fault"]["source"] == "environment"
    # A busy machine may not reach the rate, and must then say so.
    missed = [each for each in report["skipped"] if "were reached" in each["reason"]]
    assert len(passed(report) + missed) == 1
