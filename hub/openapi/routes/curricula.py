from typing import Literal

from hub.openapi.operations import ListOf, Operation, Record, Section, page
from hub.openapi.routes.paging import Paged
from training.curriculum import documents, requests

ONE = "/api/v1/curricula/{id}"
NOT_READY = "It is `not_ready`, or this is the `wrong_step`."

PHASE = Record(
    "CurriculumPhase",
    requests.NewPhase,
    first_step=int | None,
    begun_by=Literal["steps", "success_rate"] | None,
)
CURRICULUM = Record("Curriculum", documents.ListedCurriculum, phases=ListOf(PHASE))

SECTION = Section(
    "Curricula",
    "Which tasks to roll out next. An owner's writers train with one, with the `play` scope.",
    [
        Operation(
            "POST /api/v1/curricula",
            "create_curriculum",
            "Make a curriculum",
            "Give `environments` of this hub, or outside `tasks`. Then wait until it is `ready`.",
            body=requests.NewCurriculum,
            example={"batch_size": 4, "environments": ["admin/seating-plan"]},
            status=201,
            reply=CURRICULUM,
            others={
                404: "There is no such owner, environment, release, variant or model.",
                409: "A release is not ready, or was yanked.",
            },
        ),
        Operation(
            "GET /api/v1/curricula",
            "list_curricula",
            "List your owners' curricula, newest first",
            query=[Paged],
            reply=page("Curriculum", documents.ListedCurriculum),
        ),
        Operation(f"GET {ONE}", "get_curriculum", "Read a curriculum", reply=CURRICULUM),
        Operation(
            f"DELETE {ONE}",
            "delete_curriculum",
            "Delete a curriculum, with its history",
            "This needs the `write` scope. Its episodes stay.",
            status=204,
        ),
        Operation(
            f"POST {ONE}/batches",
            "choose_batch",
            "Get a step's batch",
            "Steps come in order, from 0. The same step gives the same batch.",
            body=requests.NewBatch,
            example={"step": 0},
            reply=documents.CurriculumBatch,
            others={409: f"{NOT_READY} Or there is `nothing_to_choose`."},
        ),
        Operation(
            f"POST {ONE}/results",
            "report_rewards",
            "Report groups' rewards",
            "They may come late, twice or never. Groups that were started with `curriculum` and "
            "`step` report themselves.",
            body=requests.NewResults,
            reply=documents.ResultsReceipt,
            others={409: f"{NOT_READY} Or a repeated `result_differs`."},
        ),
        Operation(
            f"GET {ONE}/batches",
            "list_batches",
            "List each step's figures, in order",
            query=[Paged],
            reply=page("StepSummary", documents.StepSummary),
        ),
        Operation(
            f"GET {ONE}/batches/{{step}}",
            "get_batch",
            "Read a stored batch, with its results",
            reply=documents.ReportedBatch,
        ),
        Operation(
            f"GET {ONE}/environments",
            "list_curriculum_environments",
            "List the pool's environments, with their figures",
            query=[Paged],
            reply=page("EnvironmentSummary", documents.EnvironmentSummary),
        ),
        Operation(
            f"GET {ONE}/blocked",
            "list_blocked_tasks",
            "List the tasks that were blocked, and why",
            query=[Paged],
            reply=page("BlockedTask", documents.BlockedTask),
        ),
        Operation(
            f"GET {ONE}/screenings",
            "list_screened_groups",
            "List what the identifier filter made of each group, newest first",
            query=[Paged],
            reply=page("ScreenedGroup", documents.ScreenedGroup),
        ),
    ],
)
