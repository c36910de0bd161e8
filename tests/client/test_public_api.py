"""What trainers may rely on. Add to it freely: to change or remove anything breaks them."""

import inspect
import re
import subprocess
import sys

import pytest

import rollyard
from rollyard import chat, errors, trl, types

METHODS = {
    "Client": {
        "__init__": "url=None, token=None, *, retry_seconds=300",
        "branch": "id, steps, *, secrets=None, model=''",
        "close": "",
        "create_curriculum": "batch_size, *, wait=None, **options",
        "curriculum": "id, *, wait=None",
        "indexes": "environment, split, *, variant=None, limit=None",
        "read": "id",
        "read_group": "id, *, wait=None, include_flagged=False",
        "replay": "id, *, secrets=None",
        "reset_world": "environment, world",
        "rewards": "id",
        "sequences": "id",
        "splits": "environment, *, variant=None",
        "start": "environment, split, index, **options",
        "start_group": "environment, split, index, size, **options",
        "start_recording": "model, **options",
        "tasks": "environment, split, *, variant=None, start=0, limit=None",
        "trajectory": "id",
    },
    "Curriculum": {
        "batch": "step",
        "read": "",
        "report": "step, results",
        "start_group": "task, size, **options",
    },
    "Episode": {
        "call": "tool, input=None",
        "close": "*, truncated=False",
        "fail": "reason, *, source='client', kind='exception'",
        "graded": "*, wait=None",
        "step": "text=None, calls=(), *, turn=None",
    },
    "Group": {"close": "", "read": "*, wait=None, include_flagged=False", "sequences": ""},
    "Recording": {"close": "", "sequences": ""},
}
PROPERTIES = "done fault id observation prompt reward seed status steps terminal_tool tools url"
FIELDS = {
    "Action": "text calls turn",
    "Aside": "purpose text usage",
    "Batch": "step tasks phase config harness relaxed",
    "BatchPhase": "index name first_step",
    "Call": "tool input id unparsed answer",
    "ChosenTask": "id environment step reason figures version variant split index config",
    "Config": "max_steps max_context_tokens step_timeout idle_timeout tool_error_rate "
    "tool_delay_rate tool_delay_seconds difficulty",
    "CurriculumOptions": "environments tasks ranges strategy seed phases model name owner",
    "CurriculumRecord": "id name owner status error strategy seed batch_size hosted task_count "
    "environment_count steps phases created_at",
    "Difference": "seq field recorded replayed",
    "Fault": "source kind detail provoked traceback",
    "GroupRecord": "id status episodes rewards advantages mean variance page group_scores "
    "group_scores_fault left_out",
    "HostedTasks": "environment variant split limit",
    "Message": "role blocks detail call_id metadata reward finished error",
    "OutsideTask": "id environment text concrete abstract",
    "Phase": "name environments weights config harness steps success_rate window",
    "Record": "id environment version variant split index seed config model custom held_out group "
    "parent branched_at world rebuilds status reward success fault fault_recurrence steps page "
    "created_at ended_at expired_at quarantine",
    "RecordingOptions": "episode history sampling",
    "Replay": "matches steps difference unseeded",
    "ReportedGroup": "task rewards id",
    "ResultsReceipt": "accepted repeated",
    "Rewards": "status reward success fault total by_step scores expired_at",
    "Sampling": "temperature top_p top_k seed max_tokens",
    "Score": "verifier verifier_version reward success components rescored_at redacted",
    "Sequence": "format_version recording sequence model tokenizer_sha256 template_sha256 "
    "token_ids loss_mask logprobs weight_versions calls fork images episode group environment "
    "version variant split index status held_out reward advantage left_out",
    "StartOptions": "variant seed config world secrets model id",
    "Step": "seq action messages status reward fault tools seconds injected model_calls",
    "Task": "split index task flagged",
    "TerminalTool": "name arg description",
    "Tool": "name description input_schema",
    "Turn": "usage reasoning finish_reason asides",
    "Usage": "input_tokens output_tokens cost",
}


def arguments(method):
    _, *given = inspect.signature(method).parameters.values()
    bare = inspect.Signature([each.replace(annotation=each.empty) for each in given])
    return str(bare)[1:-1]


def test_the_package_s_names():
    twins = [f"{prefix}{name}" for prefix in ("Async", "") for name in METHODS]
    assert rollyard.__all__ == sorted([*twins, "HubError", "NoCredentials"])
    assert set(rollyard.__all__) <= set(dir(rollyard))
    assert not hasattr(rollyard, "Connection")
    assert (chat.__all__, errors.__all__, trl.__all__) == (
        ["calls", "messages", "tools"],
        ["HubError", "NoCredentials"],
        ["episode_reward", "unless_failed"],
    )


@pytest.mark.parametrize("prefix", ["", "Async"])
@pytest.mark.parametrize("name", METHODS)
def test_both_clients_have_the_same_methods(prefix, name):
    kind = getattr(rollyard, prefix + name)
    methods = inspect.getmembers(kind, inspect.isfunction)
    public = {key: each for key, each in methods if key[0] != "_" or key in METHODS[name]}
    assert {key: arguments(each) for key, each in public.items()} == METHODS[name]
    awaited = {key for key, each in public.items() if inspect.iscoroutinefunction(each)}
    assert awaited == (set(public) - {"__init__"} if prefix else set())


@pytest.mark.parametrize("kind", ["Episode", "AsyncEpisode"])
def test_an_episode_s_properties(kind):
    found = inspect.getmembers(getattr(rollyard, kind), lambda each: isinstance(each, property))
    assert [name for name, _ in found] == PROPERTIES.split()


def test_the_types_and_their_fields():
    assert {n: " ".join(getattr(types, n).__annotations__) for n in types.__all__} == FIELDS


def test_importing_the_package_loads_no_library():
    command = [sys.executable, "-c", "import sys, rollyard; print(*sys.modules)"]
    loaded = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert "rollyard.errors" in loaded
    assert not re.findall(r"\b(aiohttp|asyncio|django|httpx|msgspec|click)\b", loaded)
