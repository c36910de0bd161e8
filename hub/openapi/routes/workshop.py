from hub.openapi.operations import Operation, Section, page
from hub.openapi.routes.paging import Paged
from workshop import documents

ONE = "/api/v1/workshop/runs/{id}"

SECTION = Section(
    "Workshop",
    "A model writes code, the hub measures it, and the model revises it. For an owner's writers.",
    [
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
