from episodes.api import flags, reviews
from episodes.models import Review
from episodes.quarantine import queue, requests, tallies
from episodes.quarantine.reviews import QUESTIONS
from hub.openapi.operations import ListOf, Operation, Record, Section, page
from hub.openapi.routes import replies
from hub.openapi.routes.environments import NOT_READY, VERSIONED
from hub.openapi.routes.paging import Paged

EPISODE, ENVIRONMENT = "/api/v1/episodes/{id}", "/api/v1/environments/{owner}/{name}"

FLAGS = ListOf(Record("Flag", flags.FlagSerializer))
REVIEW = Record("Review", reviews.ReviewSerializer)
OF_AN_EPISODE = Record(
    "EpisodeQuarantine",
    quarantine=replies.Quarantine,
    flags=FLAGS,
    task_flags=FLAGS,
    review={"anyOf": [{"$ref": "#/components/schemas/Review"}, {"type": "null"}]},
)
OF_A_TASK = Record("TaskFlags", version=str, variant=str, split=str, index=int, flags=FLAGS)
BLAMES = Record("Blames", **dict.fromkeys(Review.Blame.values, int))
ANSWERS = Record("Answers", **dict.fromkeys(tallies.ANSWERS, int))
SUMMARY = Record(
    "ReviewSummary",
    reviews=int,
    blame=BLAMES,
    outcomes=Record("BlamesByOutcome", **dict.fromkeys(queue.OUTCOMES, BLAMES)),
    questions=Record("AnswersByQuestion", **dict.fromkeys(QUESTIONS, ANSWERS)),
)
AUDITS = {409: "An audit played the episode."}
NO_TASK = {400: "The split or the index is unknown.", **NOT_READY}

SECTION = Section(
    "Quarantine",
    "Flags and reviews, which keep episodes out of training. They are for writers.",
    [
        Operation(
            f"GET {EPISODE}/quarantine",
            "get_quarantine",
            "Read an episode's flags, its task's, and its review",
            reply=OF_AN_EPISODE,
        ),
        Operation(
            f"POST {EPISODE}/flag",
            "flag_episode",
            "Put an episode in quarantine",
            body=requests.Flagging,
            reply=OF_AN_EPISODE,
            others=AUDITS,
        ),
        Operation(
            f"POST {EPISODE}/unflag",
            "unflag_episode",
            "Lift every flag on an episode",
            body=requests.Unflagging,
            reply=OF_AN_EPISODE,
            others=AUDITS,
        ),
        Operation(
            f"GET {ENVIRONMENT}/tasks/flagged",
            "list_flagged_tasks",
            "List the indexes of a split's flagged tasks",
            "For anyone who sees the environment. `count` is the number of tasks in the split.",
            query=[requests.SplitName],
            parameters=[VERSIONED],
            reply=Record(
                "FlaggedTasks", version=str, variant=str, split=str, count=int, flagged=list[int]
            ),
            others=NO_TASK,
            needs_token=False,
        ),
        Operation(
            f"GET {ENVIRONMENT}/tasks/flags",
            "get_task_flags",
            "Read a task's flags",
            query=[requests.TaskName],
            parameters=[VERSIONED],
            reply=OF_A_TASK,
            others=NO_TASK,
        ),
        Operation(
            f"POST {ENVIRONMENT}/tasks/flag",
            "flag_task",
            "Put a task, and every episode of it, in quarantine",
            parameters=[VERSIONED],
            body=requests.TaskFlagging,
            reply=OF_A_TASK,
            others=NO_TASK,
        ),
        Operation(
            f"POST {ENVIRONMENT}/tasks/unflag",
            "unflag_task",
            "Lift every flag on a task",
            parameters=[VERSIONED],
            body=requests.TaskUnflagging,
            reply=OF_A_TASK,
            others=NO_TASK,
        ),
        Operation(
            f"GET {ENVIRONMENT}/reviews/queue",
            "get_review_queue",
            "List the episodes to review next",
            "Successes, episodes without success and faults, in turn. Review them, and ask again.",
            query=[requests.QueueQuery],
            parameters=[VERSIONED],
            reply=page("Queued", replies.ListedEpisode),
        ),
        Operation(
            f"PUT {EPISODE}/review",
            "review_episode",
            "Review an episode, in the place of any earlier review",
            "Blaming the environment flags the episode.",
            body=requests.NewReview,
            example={"blame": "environment", "fresh_observation": False, "note": "A stale read."},
            reply=REVIEW,
            others=AUDITS,
        ),
        Operation(
            f"DELETE {EPISODE}/review",
            "undo_review",
            "Undo a review, and lift the flags that it set",
            status=204,
            others=AUDITS,
        ),
        Operation(
            f"GET {ENVIRONMENT}/reviews",
            "list_reviews",
            "List a release's reviews, newest first",
            query=[requests.ReviewQuery, Paged],
            parameters=[VERSIONED],
            reply=page("Review", REVIEW),
        ),
        Operation(
            f"GET {ENVIRONMENT}/reviews/summary",
            "summarise_reviews",
            "Add up a release's reviews",
            parameters=[VERSIONED],
            reply=SUMMARY,
        ),
    ],
)
