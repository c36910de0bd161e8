from episodes.api import rescorings
from episodes.rescoring.summaries import OldAgainstNew
from episodes.shapes import Fault
from episodes.showing.spending import Spending
from hub.openapi.operations import Operation, Record, Section, page
from hub.openapi.routes import replies
from hub.openapi.routes.paging import Paged

LISTED = Record("ListedRescoring", rescorings.RescoringSerializer)
WHOLE = Record("Rescoring", LISTED, scored=int, failed=int, summary=OldAgainstNew)
ENTRY = Record("RescoredEpisode", rescorings.RescoredEpisodeSerializer, fault=Fault | None)

SECTION = Section(
    "Scores",
    "What an episode cost, and what other verifiers make of it.",
    [
        Operation(
            "GET /api/v1/episodes/{id}/usage",
            "get_episode_usage",
            "Read an episode's tokens and cost",
            reply=Spending,
            others=replies.EXPIRED,
            needs_token=False,
        ),
        Operation(
            "POST /api/v1/rescorings",
            "start_rescoring",
            "Score stored episodes with another verifier",
            "For writers. Rewards and earlier scores stay. Follow or cancel it as a job.",
            body=rescorings.NewRescoring,
            example={
                "environment": "admin/capitals@0.1.0",
                "verifier": {"kind": "exact", "case_sensitive": True},
            },
            status=201,
            reply=WHOLE,
            others={
                404: "The environment, the release or a judge is unknown.",
                409: "The release is not ready.",
            },
        ),
        Operation(
            "GET /api/v1/rescorings",
            "list_rescorings",
            "List the rescorings of environments that you may write, newest first",
            query=[rescorings.RescoringQuery, Paged],
            reply=page("Rescoring", LISTED),
            others={404: "The environment is unknown."},
        ),
        Operation(
            "GET /api/v1/rescorings/{id}",
            "get_rescoring",
            "Read a rescoring, with the old rewards against its scores so far",
            reply=WHOLE,
        ),
        Operation(
            "GET /api/v1/rescorings/{id}/episodes",
            "list_rescored_episodes",
            "List a rescoring's episodes, each with its old reward and its new score or fault",
            query=[rescorings.OutcomeQuery, Paged],
            reply=page("RescoredEpisode", ENTRY),
        ),
    ],
)
