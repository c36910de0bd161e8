from episodes.api import exports, groups, lists, rewards, trajectories
from episodes.exports.streaming import FORMATS
from episodes.showing.filters import EpisodeFilter
from hub.openapi.operations import FILE, TEXT, Operation, Parameter, Record, Section, page
from hub.openapi.routes import replies

ONE = "/api/v1/episodes/{id}"

SECTION = Section(
    "Episodes",
    "What was played, by any protocol.",
    [
        Operation(
            "GET /api/v1/episodes",
            "list_episodes",
            "List episodes, newest first",
            "`partial` says that a search for `text` ran out of time. It goes on at `next`.",
            query=[EpisodeFilter, lists.PageQuery],
            parameters=[Parameter("cursor", "query", str, "As `next` gives it.")],
            reply=page("Episode", replies.ListedEpisode, partial=bool),
            needs_token=False,
        ),
        Operation(
            f"GET {ONE}",
            "get_episode",
            "Read an episode, with its opening",
            reply=replies.StoredEpisode,
            needs_token=False,
        ),
        Operation(
            f"PATCH {ONE}",
            "label_episode",
            "Name the model that plays an episode",
            body=trajectories.Labels,
            reply=replies.StoredEpisode,
            others={409: "The episode has ended."},
        ),
        Operation(
            f"GET {ONE}/steps",
            "list_steps",
            "Read a trajectory",
            query=[trajectories.StepQuery],
            reply=page("Step", replies.StoredStep),
            others=replies.EXPIRED,
            needs_token=False,
        ),
        Operation(
            f"GET {ONE}/reward",
            "get_reward",
            "Read an episode's reward, by step and by component",
            query=[rewards.RewardQuery],
            reply=replies.RewardInParts,
            needs_token=False,
        ),
        Operation(
            "GET /api/v1/groups/{id}",
            "get_group",
            "Read a group's rewards and advantages",
            query=[groups.GroupQuery],
            reply=replies.Group,
            needs_token=False,
        ),
        Operation(
            f"GET {ONE}/download",
            "download_episode",
            "Download an episode with all its steps",
            reply=Record(
                "WholeEpisode", episode=replies.StoredEpisode, steps=list[replies.StoredStep]
            ),
            others=replies.EXPIRED,
            needs_token=False,
        ),
        Operation(
            "GET /api/v1/episodes/export.{extension}",
            "export_episodes",
            "Export episodes as a file",
            "JSON Lines and Parquet hold trajectories, and CSV holds summaries. With `receipt`, "
            "a last line says that the file is whole. Trajectories in quarantine are left out, and "
            "the header `Rollyard-Left-Out` counts them: `flagged=1, flagged_task=0, failed=2`.",
            query=[EpisodeFilter, exports.ExportQuery],
            parameters=[Parameter("extension", "path", {**TEXT, "enum": list(FORMATS)})],
            media={format.content_type.partition(";")[0]: FILE for format in FORMATS.values()},
        ),
    ],
)
