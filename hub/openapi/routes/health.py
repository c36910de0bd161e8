from episodes.health.api import HealthQuery, HealthSettings
from episodes.health.reports import ReleaseHealth
from hub.openapi.operations import Operation, Section
from hub.openapi.routes.environments import ONE, VERSIONED

SECTION = Section(
    "Health",
    "What live episodes say of a release.",
    [
        Operation(
            f"GET {ONE}/health",
            "get_release_health",
            "Read a release's fault rates, status and warnings",
            query=[HealthQuery],
            parameters=[VERSIONED],
            reply=ReleaseHealth,
            needs_token=False,
        ),
        Operation(
            f"PATCH {ONE}/health",
            "set_fault_threshold",
            "Set an environment's threshold",
            "For owners.",
            query=[HealthQuery],
            parameters=[VERSIONED],
            body=HealthSettings,
            example={"threshold": 0.1},
            reply=ReleaseHealth,
        ),
        Operation(
            f"POST {ONE}/health/clear",
            "clear_unhealthy_mark",
            "Clear a release's mark, so that paused jobs go on",
            "For writers. Only episodes that begin afterwards can mark it again.",
            query=[HealthQuery],
            parameters=[VERSIONED],
            reply=ReleaseHealth,
        ),
    ],
)
