from typing import Any
from uuid import UUID

from environments.api import releases, settings, tasks
from environments.api.environments import ListingSerializer
from environments.api.serializers import ReleaseSerializer
from environments.browsing.queries import SearchQuery
from environments.contents.comparing import Comparison
from environments.manifest import Manifest
from environments.models import Authorship
from environments.tables.reports import Report
from environments.uploads.forms import UploadForm
from environments.variants import Variant
from hub.openapi.operations import (
    DOWNLOAD,
    FORM,
    ListOf,
    Operation,
    Parameter,
    Record,
    Section,
    page,
)
from hub.openapi.routes.paging import Paged
from jobs.api import JobSerializer, LogQuery

ONE = "/api/v1/environments/{owner}/{name}"
VERSIONED = Parameter("name", "path", str, "`NAME`, for the newest release, or `NAME@VERSION`.")
NOT_READY = {409: "The release is building or failed to build, or every release is yanked."}

RELEASE = Record(
    "Release",
    ReleaseSerializer,
    manifest=Manifest,
    variants=list[Variant],
    model_written=Authorship | None,
)
LISTING = Record("Listing", ListingSerializer)
ACCESS = Record("Access", private=bool, public_episodes=bool)
GATE = Record("Gate", requires_clean_audit=bool)
TASK = Record("ListedTask", split=str, index=int, task=dict[str, Any])

READING = Section(
    "Environments",
    "The catalogue. A public environment can be read without a token.",
    [
        Operation(
            "GET /api/v1/environments",
            "list_environments",
            "Search the catalogue",
            query=[SearchQuery, Paged],
            reply=page("Listing", LISTING),
            needs_token=False,
        ),
        Operation(
            f"GET {ONE}",
            "get_environment",
            "Read an environment, with its releases",
            reply=Record("Environment", LISTING, releases=ListOf(RELEASE)),
            needs_token=False,
        ),
        Operation(
            f"GET {ONE}/releases/{{version}}",
            "get_release",
            "Read a release",
            reply=RELEASE,
            needs_token=False,
        ),
        Operation(
            f"GET {ONE}/tasks",
            "list_tasks",
            "List a split's tasks",
            "Private fields are left out. `flagged` has the indexes of those in quarantine.",
            query=[tasks.TaskQuery],
            parameters=[VERSIONED],
            reply=page("Task", TASK, flagged=list[int]),
            others=NOT_READY,
            needs_token=False,
        ),
        Operation(
            f"GET {ONE}/archive",
            "download_release",
            "Download a release's files",
            parameters=[VERSIONED],
            media=DOWNLOAD,
            others={403: "The release has answers, so only its writers may.", **NOT_READY},
            needs_token=False,
        ),
        Operation(
            f"GET {ONE}/diff",
            "compare_releases",
            "Compare two releases",
            parameters=[
                Parameter("from", "query", str, "By default, the version before `to`."),
                Parameter("to", "query", str, "By default, the newest version."),
            ],
            reply=Comparison,
            needs_token=False,
        ),
    ],
)

PUBLISHING = Section(
    "Publishing",
    "Uploads, the jobs that build them, and yanking. These need the `write` scope.",
    [
        Operation(
            "POST /api/v1/releases",
            "publish",
            "Publish an archive, a wheel or a table",
            "Send a `file`, or the `upload` of a preview. The fields after `private` are options "
            "for a table. The release's `job` builds it.",
            body=UploadForm,
            body_type=FORM,
            status=201,
            reply=RELEASE,
            others={404: "The upload has expired.", 409: "The version exists, with other files."},
        ),
        Operation(
            "POST /api/v1/tables/preview",
            "preview_table",
            "See how a table would be read",
            "Send a `file`, or the `upload` of an earlier preview.",
            body=UploadForm,
            body_type=FORM,
            reply=Record("TablePreview", Report, type=None, upload=UUID),
            others={404: "The upload has expired."},
        ),
        Operation(
            "GET /api/v1/jobs/{id}",
            "get_job",
            "Follow a job",
            "`log` is what it has written since `after`, which is the last reply's `cursor`.",
            query=[LogQuery],
            reply=Record("JobWithLog", JobSerializer, log=str, cursor=int),
        ),
        Operation(
            "POST /api/v1/jobs/{id}/cancel", "cancel_job", "Cancel a job", reply=JobSerializer
        ),
        Operation(
            f"POST {ONE}/releases/{{version}}/yank",
            "yank_release",
            "Yank a release",
            "It is then served only to those who name its version.",
            body=Record("Yank", releases.Yank, reason=str),
            reply=RELEASE,
        ),
        Operation(
            f"DELETE {ONE}/releases/{{version}}/yank",
            "unyank_release",
            "Undo a yank",
            reply=RELEASE,
        ),
    ],
)

SETTINGS = Section(
    "Settings",
    "An environment's access, gate and secrets. Writers read these, and owners change them.",
    [
        Operation(f"GET {ONE}/access", "get_access", "Read who may see it", reply=ACCESS),
        Operation(
            f"PATCH {ONE}/access",
            "change_access",
            "Change who may see it",
            body=Record("AccessChange", settings.Access),
            reply=ACCESS,
        ),
        Operation(
            f"GET {ONE}/gate", "get_gate", "Read whether it requires a clean audit", reply=GATE
        ),
        Operation(
            f"PUT {ONE}/gate",
            "set_gate",
            "Require a clean audit before a new release becomes the latest, or stop that",
            body=GATE,
            reply=GATE,
        ),
        Operation(
            f"GET {ONE}/secrets",
            "list_secrets",
            "List the names of its secrets",
            reply=page("Secret", settings.SecretSerializer),
        ),
        Operation(
            f"PUT {ONE}/secrets/{{secret_name}}",
            "set_secret",
            "Set a secret",
            "Its value is never shown again.",
            body=settings.SecretValue,
            reply=settings.SecretSerializer,
        ),
        Operation(
            f"DELETE {ONE}/secrets/{{secret_name}}", "remove_secret", "Remove a secret", status=204
        ),
    ],
)
