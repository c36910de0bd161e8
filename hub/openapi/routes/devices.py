from typing import get_type_hints

from hub.openapi.operations import Operation, Record, Section, page
from hub.openapi.routes.paging import Paged
from training.runs.documents import TrainingRun
from training.runs.queue import census, shapes

RUN = "/api/v1/training/{id}"
SCHEDULES = "/api/v1/training/schedules"
ENDED = {409: "It has `ended`."}
OTHERS = "Only an operator's token with the scope `admin` learns of runs that it may not read."

SECTION = Section(
    "Devices",
    "The queue in which training runs wait for GPUs or CPU slots, and schedules that start runs.",
    [
        Operation(
            f"POST {RUN}/pause",
            "pause_training_run",
            "Pause a run, and free its devices",
            "One that is training stays `running` until it has stored a checkpoint.",
            reply=TrainingRun,
            others=ENDED,
        ),
        Operation(
            f"POST {RUN}/resume",
            "resume_training_run",
            "Queue a paused run again",
            reply=TrainingRun,
            others=ENDED,
        ),
        Operation(
            f"POST {RUN}/cancel",
            "cancel_training_run",
            "End a run now",
            "Its checkpoints stay. One that has ended is unchanged.",
            reply=TrainingRun,
        ),
        Operation(
            f"POST {RUN}/priority",
            "prioritise_training_run",
            "Move a run in the queue",
            "`priority` orders an owner's own runs. `urgent` goes before every owner's share, "
            "and is the operator's to set.",
            body=shapes.NewPriority,
            example={"priority": 10},
            reply=shapes.RunPriority,
            others=ENDED,
        ),
        Operation(
            "GET /api/v1/training/queue",
            "list_queued_runs",
            "List your owners' runs that wait, in order",
            f"All are on one page. `depth` counts those of every owner that are due. {OTHERS}",
            reply=page("QueuedRun", shapes.QueuedRun, depth=Record("QueueDepth", gpu=int, cpu=int)),
        ),
        Operation(
            "GET /api/v1/training/devices",
            "list_devices",
            "List the workers' GPUs and CPU slots",
            f"All are on one page. {OTHERS}",
            reply=page("Device", Record("Device", **get_type_hints(census.Sighting))),
        ),
        Operation(
            f"POST {SCHEDULES}",
            "create_schedule",
            "Start a run whenever a cron expression says",
            "`run` is refused for whatever would refuse it today.",
            body=shapes.NewSchedule,
            example={
                "cron": "0 2 * * MON-FRI",
                "timezone": "Europe/Berlin",
                "run": {
                    "environments": ["admin/small-sums"],
                    "base": "HuggingFaceTB/SmolLM2-135M-Instruct",
                },
            },
            status=201,
            reply=shapes.TrainingSchedule,
            others={
                404: "There is no such owner, environment, release, split or benchmark.",
                409: "As for starting a run. Or `too_many_schedules`.",
            },
        ),
        Operation(
            f"GET {SCHEDULES}",
            "list_schedules",
            "List your owners' schedules, newest first",
            query=[Paged],
            reply=page("TrainingSchedule", shapes.TrainingSchedule),
        ),
        Operation(
            f"GET {SCHEDULES}/{{id}}",
            "get_schedule",
            "Read a schedule",
            reply=shapes.TrainingSchedule,
        ),
        Operation(
            f"POST {SCHEDULES}/{{id}}/pause",
            "pause_schedule",
            "Keep a schedule from firing",
            reply=shapes.TrainingSchedule,
        ),
        Operation(
            f"POST {SCHEDULES}/{{id}}/resume",
            "resume_schedule",
            "Let a schedule fire again",
            "It does not make up for what it missed.",
            reply=shapes.TrainingSchedule,
        ),
        Operation(
            f"DELETE {SCHEDULES}/{{id}}",
            "delete_schedule",
            "Delete a schedule",
            "Its runs stay.",
            status=204,
        ),
    ],
)
