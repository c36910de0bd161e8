from hub.openapi.operations import FORM, Operation, Section, page
from hub.openapi.routes.environments import RELEASE
from hub.openapi.routes.paging import Paged
from workshop import documents
from workshop.drafting.requests import NewDraft
from workshop.forms import GrowthForm
from workshop.shaping import api as shaping

ONE = "/api/v1/workshop/runs/{id}"
TOO_MANY = "You have too many runs that have yet to end."

SECTION = Section(
    "Workshop",
    "A model writes code, the hub measures it, and the model revises it. For an owner's writers.",
    [
        Operation(
            "POST /api/v1/workshop/drafting",
            "start_drafting",
            "Have a model draft an environment",
            "If a draft is kept, the run's `result` is its release, which is private.",
            body=NewDraft,
            example={"description": "Book a meeting room without a clash.", "model": "local"},
            status=201,
            reply=documents.WorkshopRun,
            others={404: "There is no such model.", 409: "The name is taken.", 429: TOO_MANY},
        ),
        Operation(
            "POST /api/v1/workshop/growing",
            "start_growing",
            "Have a model add tasks to a task table",
            "By walks over the `facts`, or without them by back-translation.",
            body=GrowthForm,
            body_type=FORM,
            status=201,
            reply=documents.WorkshopRun,
            others={
                400: "The body cannot be read, or the table has no such split.",
                404: "There is no such release or model.",
                409: "The release is not ready, or was yanked.",
                429: TOO_MANY,
            },
        ),
        Operation(
            "POST /api/v1/workshop/shaping",
            "start_shaping",
            "Refine or probe a shaping function for a Gymnasium release",
            "Give either a `model` or your own `reward`.",
            body=shaping.NewShapingRun,
            example={"environment": "admin/door-key", "model": "local"},
            status=201,
            reply=documents.WorkshopRun,
            others={
                404: "There is no such release, variant or model.",
                409: "The release is not Gymnasium's, or is not ready.",
                422: "A field is wrong, the function does not parse, or `train` is held out.",
                429: TOO_MANY,
            },
        ),
        Operation(
            f"POST {ONE}/publish",
            "publish_shaped_release",
            "Publish a shaping run's function in a new release",
            "Its `job` builds it. With no field, a second call gives the same release.",
            body=shaping.ShapedRelease,
            status=201,
            reply=RELEASE,
            others={
                400: "The body cannot be read, or the name or the version is not valid.",
                409: "The run has no probed function, or the version exists.",
            },
        ),
        Operation(
            "GET /api/v1/workshop/runs",
            "list_workshop_runs",
            "List your owners' workshop runs, newest first",
            query=[Paged],
            reply=page("WorkshopRun", documents.WorkshopRun),
        ),
        Operation(
            f"GET {ONE}",
            "get_workshop_run",
            "Read a workshop run",
            "Its `job` has the log, and can be cancelled.",
            reply=documents.WorkshopRun,
        ),
        Operation(
            f"GET {ONE}/rounds",
            "list_workshop_rounds",
            "List a workshop run's rounds, oldest first",
            query=[Paged],
            reply=page("WorkshopRound", documents.WorkshopRound),
        ),
    ],
)
