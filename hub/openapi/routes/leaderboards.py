from evaluations.leaderboards import forms
from evaluations.leaderboards.averages import SuiteStanding
from evaluations.leaderboards.boards import ModelStanding
from evaluations.leaderboards.comparing import ComparedTask, ModelComparison
from evaluations.leaderboards.difficulty import TaskRate
from hub.openapi.operations import ListOf, Operation, Record, Section, page
from hub.openapi.routes.evaluations import BENCHMARK_ID
from hub.openapi.routes.paging import Paged

ONE = "/api/v1/benchmarks/{id}"
ONE_SUITE = "/api/v1/suites/{owner}/{suite}"

BOARD = Record(
    "Leaderboard",
    environment=str,
    version=str,
    benchmark=str | None,
    page=str | None,
    results=ListOf(ModelStanding),
    next={"type": "null"},
    self_reported=ListOf(forms.ReportSerializer),
)
OFFERED = Record("OfferedBenchmark", id=str, title=str, split=str, models=int)
LISTED = Record("ListedSuite", name=str, description=str, private=bool, page=str)
MEMBER = Record("BenchmarkInSuite", id=str, title=str, low=float, high=float)
SUITE = Record("Suite", LISTED, benchmarks=ListOf(MEMBER), hidden=int)

RANKS = (
    "Each model's first complete evaluation, best first. A `rank` is one more than the number of "
    "models that a paired test finds better."
)

SECTION = Section(
    "Leaderboards",
    "Models ranked on a benchmark, or on a suite of them. Outside results are listed apart.",
    [
        Operation(
            "GET /api/v1/environments/{owner}/{name}/leaderboard",
            "get_environment_leaderboard",
            "Read an environment's leaderboard",
            f"{RANKS} Unless told which, it is of the first benchmark that has results.",
            query=[forms.BoardQuery],
            reply=Record("EnvironmentLeaderboard", BOARD, benchmarks=ListOf(OFFERED)),
            others={
                400: "There is no such split.",
                409: "The release is not ready, or a model that scores it is gone.",
            },
            needs_token=False,
        ),
        Operation(
            f"GET {ONE}/leaderboard",
            "get_leaderboard",
            "Read a benchmark's leaderboard",
            RANKS,
            parameters=[BENCHMARK_ID],
            reply=BOARD,
            needs_token=False,
        ),
        Operation(
            f"GET {ONE}/tasks",
            "list_pass_rates",
            "List each task's pass rate, over the ranked models or one of them",
            query=[forms.RatesQuery, forms.Stretch],
            parameters=[BENCHMARK_ID],
            reply=page("TaskRate", TaskRate),
            needs_token=False,
        ),
        Operation(
            f"GET {ONE}/comparison",
            "compare_models",
            "Compare two models task by task",
            "`first` and `second` are each a ranked model's `owner/name`, or an evaluation's id.",
            query=[forms.ComparisonQuery, forms.Stretch],
            parameters=[BENCHMARK_ID],
            reply=Record(
                "ComparisonPage", ModelComparison, results=ListOf(ComparedTask), next=str | None
            ),
            others={409: "One of the evaluations is not complete."},
            needs_token=False,
        ),
        Operation(
            f"GET {ONE}/reports",
            "list_reports",
            "List self-reported results, newest first",
            query=[Paged],
            parameters=[BENCHMARK_ID],
            reply=page("Report", forms.ReportSerializer),
            needs_token=False,
        ),
        Operation(
            f"POST {ONE}/reports",
            "report_result",
            "Report what an outside harness found",
            "It is listed as self-reported, and never ranked.",
            parameters=[BENCHMARK_ID],
            body=forms.NewReportSerializer,
            example={"model": "Qwen3-8B", "harness": "inspect-ai 0.3", "score": 0.62},
            status=201,
            reply=forms.ReportSerializer,
            others={409: "You have too many reports on this benchmark."},
        ),
        Operation(
            "DELETE /api/v1/reports/{id}",
            "withdraw_report",
            "Withdraw a self-reported result",
            "For its author, and the environment's writers.",
            status=204,
        ),
        Operation(
            "GET /api/v1/suites",
            "list_suites",
            "List suites, newest first",
            query=[Paged],
            reply=page("Suite", LISTED),
            needs_token=False,
        ),
        Operation(
            "POST /api/v1/suites",
            "create_suite",
            "Make a suite",
            "A benchmark with no declared range needs its `low` and `high`.",
            body=forms.NewSuiteSerializer,
            status=201,
            reply=SUITE,
            others={
                404: "The owner or a benchmark is unknown.",
                409: "The name is taken, or the owner has too many suites.",
            },
        ),
        Operation(f"GET {ONE_SUITE}", "get_suite", "Read a suite", reply=SUITE, needs_token=False),
        Operation(
            f"PATCH {ONE_SUITE}",
            "change_suite",
            "Change a suite",
            "For its owner's writers. `benchmarks` replaces the whole list.",
            body=forms.SuiteChangeSerializer,
            reply=SUITE,
        ),
        Operation(
            f"DELETE {ONE_SUITE}",
            "delete_suite",
            "Delete a suite",
            "Its benchmarks and their evaluations stay.",
            status=204,
        ),
        Operation(
            f"GET {ONE_SUITE}/leaderboard",
            "get_suite_leaderboard",
            "Read a suite's leaderboard",
            "Models that lack a score on some benchmark are in `partial`, and are not ranked.",
            reply=Record(
                "SuiteLeaderboard",
                SUITE,
                results=ListOf(SuiteStanding),
                next={"type": "null"},
                partial=ListOf(SuiteStanding),
            ),
            needs_token=False,
        ),
    ],
)
