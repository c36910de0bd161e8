from episodes.api.rubrics import RubricChangeSerializer, RubricQuery
from episodes.rewards.evolving import Standing
from hub.openapi.operations import Operation, Record, Section, page
from hub.openapi.routes.environments import ONE, VERSIONED
from hub.openapi.routes.paging import Paged

CHANGE = Record("RubricChange", RubricChangeSerializer, rubrics=list[Standing])

SECTION = Section(
    "Rubrics",
    "How groups have changed a release's evolving rubrics.",
    [
        Operation(
            f"GET {ONE}/rubrics",
            "list_rubric_changes",
            "List the changes to a release's rubrics",
            "Newest first. Each holds one task's rubrics as one group left them.",
            query=[RubricQuery, Paged],
            parameters=[VERSIONED],
            reply=page("RubricChange", CHANGE),
            others={403: "The release holds answers, and you are not one of its writers."},
            needs_token=False,
        ),
    ],
)
