"""What `test_following.py` does not run, and why. `test_blocks.py` still checks all of it."""

import re

from tests.docs import pages

# On any page, the commands that begin so.
COMMANDS = {
    r"make |pytest ": "It starts a suite or a hub, and .ci/run does that.",
    r"python -m benchmarks\.|export OPENBLAS_": "A benchmark takes minutes.",
    r"python -m tests\.": "It writes into the repository.",
    r"pip install |python -m venv ": "It changes an installation, from a public index.",
    r"docker ": "It needs root and an engine. `make test-compose` runs the stack.",
    r"vllm ": "It needs a GPU.",
    r"rollyard (up|node --host)": "It never returns. Every hub of the tests is started so.",
    r"rollyard doctor": "It asks this machine's package index. tests/hub/test_doctor.py runs it.",
    r"rollyard model serve ": "It needs PyTorch and a download. `make test-engine` runs it.",
    r"rollyard train ": "It needs PyTorch. `make test-training` runs it.",
    r"rollyard shape ": "It installs MiniGrid, and trains. `make test-formats` runs it.",
    r"rollyard publish (lake|doorkey|examples/minigrid/)": "Gymnasium is for `make test-formats`.",
    r"rollyard model add \S+ --url https://": "It names a public host.",
}

# Whole blocks, by their page and a phrase in them.
BLOCKS = {
    ("docs/backups.md", "DATABASE_URL="): "tests/backups/ moves a hub to PostgreSQL and S3.",
    ("docs/checkpoints.md", "training download"): "It needs a trained run, and so PyTorch.",
    ("docs/deployment.md", "DATABASE_URL="): "`make test-services` runs several nodes.",
    ("docs/downloads.md", "load_dataset"): "It names a public host.",
    ("docs/formats/envscaler.md", "rollyard import"): "`make test-formats` has such files.",
    ("docs/sequences.md", "torch.from_numpy"): "It needs PyTorch and a model.",
    ("docs/storage.md", "AWS_ENDPOINT_URL="): "`make test-services` runs a hub on S3.",
    ("docs/trainers.md", "GRPOTrainer"): "`make test-trainers` installs TRL.",
    ("docs/trainers.md", "inspect_ai"): "`make test-trainers` installs Inspect.",
}

# What a command that is run may start.
PROGRAMS = {"rollyard", "python", "curl", "jq", "uv", "twine", "cat", "echo", "export", "printf"}
# The addresses that the manual gives for a hub and for a model. The tests put their own there.
HUB, ENGINE = "http://127.0.0.1:8000", "http://127.0.0.1:8001/v1"
SERVICES = re.compile(r"\b(AWS_\w+|DATABASE_URL|REDIS_URL|\w*DOCKER_HOST|HF_ENDPOINT)=")


def block_entry(block):
    matching = (key for key in BLOCKS if key[0] == block.page and key[1] in block.text)
    return next(matching, None)


def command_entry(command):
    lines = [re.sub(r"^\S*/", "", " ".join(words)) for words in pages.calls(command)]
    return next((key for key in COMMANDS if any(re.match(key, line) for line in lines)), None)


def to_run(block):
    """A shell block's commands, or a Python block's source, less what is listed here."""
    if block.file or block_entry(block):
        return []
    if block.language == "python":
        return [block.text]
    return [command for command in block.commands if not command_entry(command)]


def hazards(block):
    """Why a block may not be run as it stands. It has to be mended, or else listed above."""
    for code in to_run(block):
        for address in re.findall(r"\w+://[^\s'\"]*", code):
            if not re.match(rf"({re.escape(HUB)}|{re.escape(ENGINE)})(/|$)", address):
                yield f"It names {address}."
        yield from (f"It sets {name}." for name in SERVICES.findall(code))
        if block.language == "sh":
            yield from _strangers(code, functions=re.findall(r"^(\w+)\(\)", block.text, re.M))


def _strangers(command, functions):
    for program, *arguments in pages.calls(command):
        if program.removeprefix(".venv/bin/") not in {*PROGRAMS, *functions}:
            yield f"It starts {program}."
        if arguments[:1] == ["-m"]:
            yield f"It starts the module {arguments[1]}."
        is_ours = any(word.startswith(("$ROLLYARD_URL", HUB, ENGINE)) for word in arguments)
        if program in ("curl", "uv", "twine") and not is_ours:
            yield f"It does not point {program} at the hub."
