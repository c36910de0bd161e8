"""The page that publishes a release, and its preview of a table."""

from typing import Any, NamedTuple, cast

from django.conf import settings
from django.contrib.auth.decorators import login_required
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import redirect, render
from django.views.decorators.http import require_http_methods, require_POST

from accounts import access
from accounts.models import Owner, Role, User
from environments.models import Release
from environments.tables import entries, wrapping
from environments.tables.drafts import Draft
from environments.tables.reports import Report
from environments.tables.vocabulary import column_name, split_type
from environments.uploads import receiving, successors
from environments.uploads.forms import NONE, UploadForm
from environments.uploads.successors import Carried
from sandboxes.runner.formats.table.verifiers import KINDS

PICKERS = {
    "prompt": "Prompt",
    "answer": "Answer",
    "split": "Split",
    "context": "Context",
    "choices": "Options",
}
VERIFIERS = {name: verifier.summary for name, verifier in KINDS.items()}
VERIFIERS["code"] = "Python that passes hidden tests"
ANSWER_FORMS = {
    "label": "An option's letter or label",
    "text": "An option's text",
    "from-0": "An option's number, from 0",
    "from-1": "An option's number, from 1",
    "any": "A list of right answers",
}


class Column(NamedTuple):
    name: str
    role: str
    is_private: bool
    is_giveaway: bool


class Picker(NamedTuple):
    """A choice of one column, which starts at the one that was detected."""

    field: str
    label: str
    chosen: str
    detected: str
    is_optional: bool


@login_required
@require_http_methods(["GET", "HEAD", "POST"])
def publish(request: HttpRequest) -> HttpResponse:
    user = cast(User, request.user)
    if request.method == "POST":
        return redirect(receiving.publish(user, UploadForm(request.POST, request.FILES)))
    owners = Owner.objects.filter(id__in=access.owners(user, Role.WRITER)).order_by("name")
    owner, name = request.GET.get("owner", user.username), request.GET.get("name", "")
    context = {
        "last": successors.last_release(user, owner, name),
        "chosen_name": name,
        "largest": settings.LARGEST_UPLOAD_BYTES,
        "owners": owners,
        "chosen_owner": owner,
        "table_suffixes": ",".join(entries.LONE_SUFFIXES),
    }
    return render(request, "environments/publish.html", context)


@login_required
@require_POST
def preview(request: HttpRequest) -> HttpResponse:
    user = cast(User, request.user)
    last = _predecessor(user, request)
    is_table = last and last.format == "table"
    carried = successors.table_options(user, last) if last and is_table else Carried({}, [])
    form = UploadForm(_with(request.POST, carried.fields), request.FILES)
    draft, report = receiving.preview(user, form)
    if is_table and report.problem and report.problem.option in ("private", "public"):
        form = UploadForm(_without_lost_columns(form, draft, report))
        draft, report = receiving.preview(user, form)
    fields = form.cleaned_data
    if request.FILES and not is_table:  # Offered once. After that the ticks are the author's.
        fields["held_out"] = _test_splits(report)
    context = {
        "last": last,
        "lost_options": carried.lost,
        "draft": draft,
        "report": report,
        "chosen": fields,
        "default_name": wrapping.default_name(draft.name),
        "task_count": sum(report.splits.values()),
        "splits": {name: report.splits.get(name) for name in (*report.splits, *fields["held_out"])},
        "columns": _columns(report),
        "pickers": _pickers(report, fields),
        "kinds": VERIFIERS,
        "answer_forms": ANSWER_FORMS,
        "options_in_view": [*PICKERS, "verifier", "held_out"],
        "none": NONE,
    }
    return render(request, "environments/table_preview.html", context)


def _predecessor(user: User, request: HttpRequest) -> Release | None:
    """Only for a file's first preview. The later ones bring the options that the page shows."""
    if (file := request.FILES.get("file")) is None:
        return None
    name = request.POST.get("name") or wrapping.default_name(file.name or "")
    return successors.last_release(user, request.POST.get("owner", ""), name)


def _with(posted: QueryDict, fields: dict[str, list[str]]) -> QueryDict:
    joined = posted.copy()
    for name, values in fields.items():
        joined.setlist(name, values)
    return joined


def _without_lost_columns(form: UploadForm, draft: Draft, report: Report) -> QueryDict:
    """The page has no box to untick for a column that only the last file had."""
    present = {*report.columns, *report.splits}
    kept = {
        field: [name for name in form.cleaned_data[field] if column_name(name) in present]
        for field in ("private_columns", "public_columns")
    }
    return _with(cast(QueryDict, form.data), kept | {"upload": [str(draft.id)]})


def _test_splits(report: Report) -> list[str]:
    """Unless that would leave nothing to train on."""
    tests = [name for name in report.splits if split_type(name) == "test"]
    return tests if len(tests) < len(report.splits) else []


def _columns(report: Report) -> list[Column]:
    tasks = report.manifest.tasks
    roles = dict.fromkeys(tasks.choices or (), "option") | {tasks.split or "": "split"}
    roles |= dict.fromkeys(tasks.context or (), "context")
    roles |= {tasks.prompt: "prompt", tasks.answer: "answer"}
    roles |= dict.fromkeys(report.manifest.verifier.fields(("tests",)), "tests")
    return [
        Column(name, roles.get(name, ""), name in tasks.private, name in report.giveaways)
        for name in report.columns
    ]


def _pickers(report: Report, fields: dict[str, Any]) -> list[Picker]:
    needed = ("prompt", "answer") if report.manifest.verifier.kind in KINDS else ("prompt",)
    return [
        Picker(
            field,
            label,
            chosen=_joined(fields[field]),
            detected="" if fields[field] else _joined(getattr(report.manifest.tasks, field)),
            is_optional=field not in needed,
        )
        for field, label in PICKERS.items()
    ]


def _joined(names: str | list[str] | None) -> str:
    return names if isinstance(names, str) else ", ".join(names or ())
