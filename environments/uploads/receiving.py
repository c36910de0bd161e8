"""What the Publish page and the API do with an upload: preview it, or publish it."""

import contextlib
from typing import NamedTuple

from accounts import access
from accounts.models import Scope, User
from accounts.parsing import cleaned
from environments.models import Release
from environments.tables import drafts, entries, reading, wrapping
from environments.tables.drafts import Draft
from environments.tables.reports import Report
from environments.uploads import publishing
from environments.uploads.forms import UploadForm
from rollyard import HubError


class Preview(NamedTuple):
    draft: Draft
    report: Report


def preview(user: User, form: UploadForm) -> Preview:
    access.require_scope(user, Scope.WRITE)
    fields = cleaned(form)
    if (file := fields["file"]) and not entries.is_table(file.name):
        hint = f"Its name should end in one of {', '.join(entries.SUFFIXES)}."
        raise HubError(400, "not_a_table", f"{file.name} is not a table.", hint)
    draft = drafts.keep(user, file) if file else drafts.find(user, fields["upload"])
    manifest = wrapping.manifest_for(draft.name, form.table_options())
    return Preview(draft, reading.preview(draft.file, manifest))


def publish(user: User, form: UploadForm) -> Release:
    access.require_scope(user, Scope.WRITE)
    fields, options = cleaned(form), form.table_options()
    with contextlib.ExitStack() as stack:
        file = fields["file"] or stack.enter_context(drafts.find(user, fields["upload"]).open())
        name, file_name = fields["name"], file.name or ""
        if entries.is_table(file_name):
            name = name or wrapping.default_name(file_name)
            file = stack.enter_context(wrapping.wrapped(file, options))
        elif options:
            detail = "These options are for a lone table, and this is a folder or a package."
            hint = f"Set {', '.join(sorted(options))} in its rollyard.toml."
            raise HubError(422, "invalid", detail, hint)
        if fields["owner"] and "/" not in name:
            name = f"{fields['owner']}/{name}"
        return publishing.publish(user, file, name, fields["version"], bool(fields["private"]))
