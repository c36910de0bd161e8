from hub.openapi.operations import DOWNLOAD, FILE, Operation, Record, Section, page
from hub.openapi.routes.paging import Paged
from training.reports import StepReport
from training.runs import documents, requests

ONE = "/api/v1/training/{id}"
CHECKPOINT = f"{ONE}/checkpoints/{{steps}}"
OWN = "Only the token of the run's own trainer may. It is safe to repeat."
STOPPED = "The run is `not_running`, or this is the `wrong_step`."
RECEIVED = Record("Received")

SECTION = Section(
    "Training",
    "Runs that train a base model with GRPO. An owner's writers start them.",
    [
        Operation(
            "POST /api/v1/training",
            "start_training",
            "Start a training run",
            "This needs the `play` and `write` scopes. A refusal leaves nothing behind.",
            body=requests.NewTrainingRun,
            example={
                "environments": ["admin/small-sums"],
                "base": "HuggingFaceTB/SmolLM2-135M-Instruct",
                "steps": 10,
            },
            status=201,
            reply=documents.TrainingRun,
            others={
                404: "There is no such owner, environment, release, split or benchmark.",
                409: "A release is `yanked`, `unhealthy` or `audit_blocked`. Or `no_trainer`.",
            },
        ),
        Operation(
            "GET /api/v1/training",
            "list_training_runs",
            "List your owners' training runs, newest first",
            query=[Paged],
            reply=page("TrainingRun", documents.ListedTrainingRun),
        ),
        Operation(f"GET {ONE}", "get_training_run", "Read a run", reply=documents.TrainingRun),
        Operation(
            f"DELETE {ONE}",
            "delete_training_run",
            "Delete a run, with its checkpoints and curriculum",
            "Its episodes, evaluations and registered models stay.",
            status=204,
            others={409: "It is `still_open`."},
        ),
        Operation(
            f"GET {ONE}/steps",
            "list_training_steps",
            "List each step's groups and metrics, in order",
            query=[Paged],
            reply=page("TrainedStep", documents.TrainedStep),
        ),
        Operation(
            f"GET {ONE}/evaluations",
            "list_held_out_scores",
            "List the held-out scores, in order",
            reply=page("HeldOutScore", documents.HeldOutScore),
        ),
        Operation(
            f"GET {ONE}/checkpoints",
            "list_checkpoints",
            "List the checkpoints that are kept, in order",
            query=[Paged],
            reply=page("Checkpoint", documents.StoredCheckpoint),
        ),
        Operation(
            f"GET {CHECKPOINT}",
            "get_checkpoint",
            "Read a checkpoint",
            reply=documents.StoredCheckpoint,
        ),
        Operation(
            f"GET {CHECKPOINT}/archive",
            "download_checkpoint",
            "Download a checkpoint, as a zip in the Hugging Face layout",
            media={"application/zip": FILE},
        ),
        Operation(
            f"GET {CHECKPOINT}/files/{{file}}",
            "download_checkpoint_file",
            "Download one of a checkpoint's files",
            media=DOWNLOAD,
        ),
        Operation(
            f"POST {CHECKPOINT}/model",
            "register_checkpoint",
            "Register a checkpoint as a model",
            "It keeps its rows on the leaderboards. The reply says how to serve it.",
            body=requests.CheckpointModel,
            status=201,
            reply=documents.RegisteredCheckpoint,
            others={409: "It is `registered`, `evaluating` or `in_training`. Or `name_taken`."},
        ),
        Operation(
            f"DELETE {CHECKPOINT}",
            "delete_checkpoint",
            "Delete a checkpoint",
            status=204,
            others={409: "It is the newest of a run that is `still_open`."},
        ),
        Operation(
            f"POST {ONE}/weights",
            "begin_from_weights",
            "Say which weights the trainer begins from",
            f"What was reported beyond them is forgotten. {OWN}",
            body=requests.ServedWeights,
            reply=RECEIVED,
            others={409: STOPPED},
        ),
        Operation(
            f"POST {ONE}/steps",
            "report_training_step",
            "Report a step",
            OWN,
            body=StepReport,
            reply=RECEIVED,
            others={409: STOPPED},
        ),
        Operation(
            f"PUT {CHECKPOINT}/files/{{file}}",
            "upload_checkpoint_file",
            "Upload one of a checkpoint's files",
            OWN,
            body=FILE,
            body_type="application/octet-stream",
            reply=requests.CheckpointFile,
            others={409: "The run is `not_running`, or the file was `superseded`."},
        ),
        Operation(
            f"POST {ONE}/checkpoints",
            "complete_checkpoint",
            "Make a checkpoint of the files that were uploaded",
            OWN,
            body=requests.NewCheckpoint,
            reply=documents.StoredCheckpoint,
            others={409: f"{STOPPED} Or it is `incomplete`, `corrupt` or `registered`."},
        ),
        Operation(
            f"POST {ONE}/evaluations",
            "evaluate_weights",
            "Evaluate weights on the held-out benchmarks",
            OWN,
            body=requests.ServedWeights,
            reply=documents.HeldOutScore,
            others={409: STOPPED},
        ),
    ],
)
