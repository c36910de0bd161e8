from typing import get_type_hints

from hub.openapi.operations import FILE, TEXT, Operation, Parameter, Record, Section, page
from hub.openapi.routes.paging import Paged
from inference.engine import images
from recordings.exports.streaming import FORMATS
from recordings.outcomes import Outcome
from recordings.representations import Source
from recordings.sequences import Sequence
from recordings.serializers import (
    ExportQuery,
    NewRecording,
    OpenedRecording,
    RecordingQuery,
    RecordingSerializer,
    SequenceQuery,
)

ALL = "/api/v1/recordings"
ONE = f"{ALL}/{{id}}"

SEQUENCE = Record("Sequence", Sequence, **get_type_hints(Source), **get_type_hints(Outcome))

SECTION = Section(
    "Recordings",
    "The token ids of an agent's model calls. The agent speaks OpenAI's or Anthropic's API to a "
    "recording's `base_url`. Their own documents describe those routes.",
    [
        Operation(
            f"POST {ALL}",
            "open_recording",
            "Open a recording",
            "The model has to be registered with the `tokens` API.",
            body=NewRecording,
            example={"model": "smollm2"},
            status=201,
            reply=OpenedRecording,
            others={404: "There is no such model or episode.", 409: "The episode has ended."},
        ),
        Operation(
            f"GET {ALL}",
            "list_recordings",
            "List recordings, newest first",
            query=[RecordingQuery, Paged],
            reply=page("Recording", RecordingSerializer),
        ),
        Operation(f"GET {ONE}", "get_recording", "Read a recording", reply=RecordingSerializer),
        Operation(
            f"GET {ONE}/sequences",
            "list_sequences",
            "Read its sequences, for training",
            "Each sampled token is under the mask of exactly one.",
            query=[SequenceQuery],
            reply=page("Sequence", SEQUENCE),
            others={410: "Its tokens have expired."},
        ),
        Operation(
            f"GET {ALL}/export.{{extension}}",
            "export_sequences",
            "Export many recordings' sequences as a file",
            "With `receipt`, a last line says that the file is whole. What must not be trained on "
            "is left out, and the header `Rollyard-Left-Out` counts those recordings by reason.",
            query=[ExportQuery],
            parameters=[Parameter("extension", "path", {**TEXT, "enum": list(FORMATS)})],
            media={format.content_type: FILE for format in FORMATS.values()},
            others={404: "A filter names something that does not exist."},
        ),
        Operation(
            f"GET {ONE}/images/{{sha256}}",
            "download_image",
            "Download an image that a sequence lists",
            parameters=[Parameter("sha256", "path", {**TEXT, "pattern": "^[0-9a-f]{64}$"})],
            media=dict.fromkeys(images.SIGNATURES, FILE),
            others={410: "The recording has expired."},
        ),
        Operation(
            f"POST {ONE}/close",
            "close_recording",
            "Close a recording",
            "Its key stops working, and its sequences stay.",
            reply=RecordingSerializer,
        ),
        Operation(f"DELETE {ONE}", "delete_recording", "Delete it, with its calls", status=204),
    ],
)
