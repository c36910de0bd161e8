"""What a page names in its sentences exists: pages, files, commands, routes and settings."""

import re

from hub.openapi import document
from tests.docs import commands, pages
from tests.hubs import ROOT
from tests.openapi import documents

# Other programs' flags.
FOREIGN = {
    *("--dtype", "--enforce-eager", "--gpu-memory-utilization", "--max-model-len"),
    *("--tensor-parallel-size", "--data-parallel-size", "--logprobs-mode"),
    *("--enable-return-routed-experts", "--enable-scale-out"),  # vLLM
    *("--index-url", "--extra-index-url", "--skip-existing", "--verbose"),  # pip and twine
    *("--volumes", "--build", "--mount", "--host-uds", "--network"),  # Docker and gVisor
    *("--deploy", "--fail-level", "--exclude-table-data"),  # Django and pg_dump
}
SOURCE = re.compile(
    r"(tests|benchmarks|examples|deploy|sdk|scripts)/[\w./-]*|[a-z]+/[a-z_/]+(\.py|/[a-z_]+/)"
)
# Less the routes under a recording's `{base_url}`, and the prefixes that head a table.
ROUTE = re.compile(r"(?:(GET|POST|PUT|PATCH|DELETE) |(?=/api/v1/.*\w$))([^{\s]+)")


def spans(pattern, but=()):
    for page in pages.every().values():
        found = filter(None, map(re.compile(pattern).fullmatch, page.spans))
        yield from ((page, match) for match in found if page.name not in but)


def test_links_and_their_anchors_lead_somewhere():
    by_path = {page.path: page for page in pages.every().values()}

    def leads_somewhere(page, link):
        path, _, anchor = link.partition("#")
        target = (page.path.parent / path).resolve() if path else page.path
        return target.exists() and (not anchor or anchor in by_path[target].anchors)

    links = [(page, link) for page in by_path.values() for link in page.links if "://" not in link]
    assert [each for each in links if not leads_somewhere(*each)] == []


def test_every_page_is_in_the_table_of_the_readme():
    rows = re.findall(r"^\|.*", pages.every()["README.md"].source, re.M)
    listed = set(re.findall(r"\]\(([^)#]+)\)", "\n".join(rows)))
    assert set(pages.every()) - listed == {"README.md"}


def test_files_exist():
    """A path may leave out the folders that its sentence has named."""
    folders = [each for each in ROOT.iterdir() if each.is_dir() and each.name[0] != "."]
    paths = "".join(f"{path}\n" for folder in folders for path in (folder, *folder.rglob("*")))
    paths += "".join(f"/{block.file}\n" for block in pages.blocks() if block.file)
    # Those pages name the files of an author's package.
    named = spans(SOURCE, but=["docs/releases.md", "docs/publishing.md", "docs/formats/openenv.md"])
    assert [(page, m[0]) for page, m in named if f"/{m[0].rstrip('/')}\n" not in paths] == []


def test_commands_exist_with_their_flags():
    for page, match in spans(r"(?:.* )?(rollyard [^&|]*).*"):
        print(page, match[0])
        commands.check_mention(match[1])


def test_a_flag_that_stands_alone_is_some_commands():
    ours = {flag for command in commands.every().values() for flag in commands.flags(command)}
    named = spans(".*--.*", but=["docs/performance.md"])  # Whose flags are its benchmarks'.
    flags = {(page, flag) for page, m in named for flag in commands.FLAG.findall(m[0])}
    assert [(page, flag) for page, flag in flags if flag not in ours | FOREIGN] == []


def test_make_has_each_target():
    targets = re.findall(r"^(\S+):", (ROOT / "Makefile").read_text(), re.M)
    named = spans(r"(?:make |(?=test-))([\w-]+).*")
    assert [(page, m[1]) for page, m in named if m[1] not in targets] == []


def test_routes_are_in_the_openapi_document():
    """A page may leave out the start of a route, which its table's heading gives."""
    described = [
        f"{method} {re.sub(r'{[^}]+}', '*', path).rstrip('/')}"
        for method, path, _ in documents.operations(document.build())
    ]

    def exists(method, path):
        path = path.partition("?")[0].replace("ENV", "environments/OWNER/NAME")
        path = re.sub(r"[A-Z][A-Z0-9]*", "*", path.removeprefix("…")).strip("/")
        path = re.sub(r"export\.(jsonl|parquet|csv)$", "export.*", path)
        return any(
            each.startswith(method or "") and each.endswith(f"/{path}") for each in described
        )

    # The engine is a server of its own, and the page on OpenAPI shows mistakes.
    named = spans(ROUTE, but=["docs/engine.md", "docs/openapi.md"])
    assert [(page, m[0]) for page, m in named if not exists(*m.groups())] == []


def test_settings_are_on_the_page_of_settings():
    """Which tests/hub/test_settings.py holds to the code."""
    setting = re.compile(r"\bROLLYARD_\w+")
    known = set(setting.findall(pages.every()["docs/settings.md"].source))
    known |= {f"ROLLYARD_{name}" for name in ("URL", "TOKEN", "RECORDING", "ENGINE_KEY")}
    for page in pages.every().values():
        assert set(setting.findall(page.source)) - known == set(), page
