from audits import api
from audits.documents import AuditReport, ListedAudit, ReleaseReport
from audits.findings import Scope
from hub.openapi.operations import Operation, Section, page
from hub.openapi.routes.environments import ONE
from hub.openapi.routes.paging import Paged

SECTION = Section(
    "Audits",
    "Whether a release would teach the wrong thing. Whoever sees it can read its findings.",
    [
        Operation(
            f"GET {ONE}/audit",
            "get_audit_report",
            "Read what a release's audits found together",
            "`status` is `none` until it has an audit.",
            query=[api.VersionQuery],
            reply=ReleaseReport,
            needs_token=False,
        ),
        Operation(
            f"POST {ONE}/audit",
            "start_audit",
            "Audit a release",
            "For writers. With no body, it is the full audit. Follow or cancel it as a job.",
            query=[api.VersionQuery],
            body=Scope,
            example={"quick": True},
            status=201,
            reply=AuditReport,
            others={409: "The release is not ready.", 429: "Too many of your audits are open."},
        ),
        Operation(
            f"GET {ONE}/audits",
            "list_audits",
            "List a release's audits, newest first",
            query=[api.VersionQuery, Paged],
            reply=page("Audit", ListedAudit),
            needs_token=False,
        ),
        Operation(
            "GET /api/v1/audits/{id}",
            "get_audit",
            "Read one audit's own report",
            "Only writers get the production tools and sample in its `scope`.",
            reply=AuditReport,
            needs_token=False,
        ),
        Operation(
            f"POST {ONE}/audit/accept",
            "accept_finding",
            "Accept a check's findings, with a reason",
            "For owners. They then count toward no verdict, and their tasks leave quarantine.",
            query=[api.VersionQuery],
            body=api.NewAcceptance,
            reply=ReleaseReport,
            others={409: "The check has no open finding."},
        ),
        Operation(
            f"POST {ONE}/audit/withdraw",
            "withdraw_acceptance",
            "Withdraw an acceptance",
            query=[api.VersionQuery],
            body=api.NamedFindings,
            reply=ReleaseReport,
            others={409: "None of the check's findings is accepted."},
        ),
    ],
)
