from uuid import UUID

from msgspec import field

from evaluations.api import benchmarks, evaluations
from evaluations.benchmarks import HarnessSettings
from evaluations.definitions import Definition
from evaluations.queries import EvaluationQuery, TrialQuery
from evaluations.results import Summary
from hub.openapi.operations import Operation, Parameter, Record, Section, page
from hub.openapi.routes import replies
from hub.openapi.routes.paging import Paged


class BenchmarkDefinition(Definition):
    harness: HarnessSettings = field(default_factory=HarnessSettings)


ONE = "/api/v1/evaluations/{id}"
BENCHMARK_ID = Parameter("id", "path", {"type": "string", "pattern": "^[0-9a-f]{64}$"})
BENCHMARK = Record("WholeBenchmark", benchmarks.BenchmarkSerializer, definition=BenchmarkDefinition)
LISTED = Record("ListedEvaluation", evaluations.EvaluationSerializer, benchmark=BENCHMARK)
WHOLE = Record("Evaluation", LISTED, jobs=list[UUID], warnings=list[str], summary=Summary | None)
TRIAL = Record("Trial", evaluations.TrialSerializer, episode=replies.Episode)

NOT_READY = {409: "The release is not ready, or a model that scores it has changed."}
UNKNOWN = {404: "The environment, its variant, the benchmark or the model is unknown."}

SECTION = Section(
    "Evaluations",
    "A benchmark freezes tasks, seeds, harness and scorer. An evaluation is one model's pass.",
    [
        Operation(
            "GET /api/v1/benchmarks",
            "list_benchmarks",
            "List a release's benchmarks, each split's default one first",
            query=[benchmarks.BenchmarkQuery],
            reply=page("Benchmark", BENCHMARK),
            others=NOT_READY,
            needs_token=False,
        ),
        Operation(
            "POST /api/v1/benchmarks",
            "create_benchmark",
            "Make a benchmark",
            "The same choices give the same benchmark. Only a writer may give it a `name`.",
            body=benchmarks.NewBenchmark,
            example={"environment": "admin/capitals", "limit": 100, "rollouts": 4},
            status=201,
            reply=BENCHMARK,
            others=UNKNOWN | {409: f"{NOT_READY[409]} Or the name is taken."},
        ),
        Operation(
            "GET /api/v1/benchmarks/{id}",
            "get_benchmark",
            "Read a benchmark",
            parameters=[BENCHMARK_ID],
            reply=BENCHMARK,
            needs_token=False,
        ),
        Operation(
            "PATCH /api/v1/benchmarks/{id}",
            "name_benchmark",
            "Name a benchmark",
            "For writers. An empty name takes it away.",
            parameters=[BENCHMARK_ID],
            body=benchmarks.BenchmarkName,
            reply=BENCHMARK,
            others={409: "Another benchmark of the release has that name."},
        ),
        Operation(
            "POST /api/v1/evaluations",
            "start_evaluation",
            "Evaluate a model",
            "Give a `benchmark` by its id, or an `environment` with either a benchmark's name or "
            "how to differ from its default one.",
            body=evaluations.NewEvaluation,
            example={"environment": "admin/capitals", "model": "admin/smol"},
            status=201,
            reply=WHOLE,
            others=UNKNOWN | NOT_READY,
        ),
        Operation(
            "GET /api/v1/evaluations",
            "list_evaluations",
            "List evaluations, newest first",
            query=[EvaluationQuery, Paged],
            reply=page("Evaluation", LISTED),
            needs_token=False,
        ),
        Operation(
            f"GET {ONE}",
            "get_evaluation",
            "Read an evaluation, with its score so far",
            query=[evaluations.SummaryQuery],
            reply=WHOLE,
            needs_token=False,
        ),
        Operation(
            f"GET {ONE}/trials",
            "list_trials",
            "List the trials whose episodes have ended, and which you may see",
            query=[TrialQuery, Paged],
            reply=page("Trial", TRIAL),
            needs_token=False,
        ),
        Operation(
            f"POST {ONE}/cancel",
            "cancel_evaluation",
            "Cancel an evaluation",
            "Its running episodes fail, and count for nothing. One that has ended is unchanged.",
            reply=WHOLE,
        ),
        Operation(
            f"POST {ONE}/resume",
            "resume_evaluation",
            "Play what a cancelled or incomplete evaluation lacks",
            "For the user who started it. One that is running or complete is unchanged.",
            reply=WHOLE,
            others={409: "Its model, or one that scores it, has changed."},
        ),
    ],
)
