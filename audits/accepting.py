"""Accept a finding with a stated reason, and take that back."""

from collections.abc import Collection, Sequence

from django.db import transaction

from accounts import access, activity
from accounts.models import Role, User
from audits import starting, verdicts
from audits.catalogue import DEFECTS
from audits.findings import SEVERITIES, Severity
from audits.models import Acceptance, Dossier
from audits.standing import Standing
from environments.models import Release
from jobs.models import storable
from rollyard import HubError

LONGEST_REASON = 500


def accept(user: User, release: Release, check: str, variants: Sequence[str], reason: str) -> None:
    """With no variant, in each that has the finding now. It opens the gate, so it is an owner's."""
    owner = release.environment.owner
    access.require_role(user, owner, Role.OWNER)
    check, wanted = _find_names(release, check, variants)
    reason = _tidied(reason)
    with transaction.atomic():
        owner.lock()
        standing, given = Dossier.standing_of(release), verdicts.Acceptances(release)
        found = _gravest(standing, given, check, wanted)
        if not found:
            detail = f"{release} has no finding of {check}{_within(wanted)} to accept."
            raise HubError(409, "no_finding", detail, "Its report lists those that are open.")
        release.acceptances.filter(check_name=check, variant__in=found).delete()
        same = {"release": release, "check_name": check, "reason": reason, "accepted_by": user}
        Acceptance.objects.bulk_create(
            Acceptance(**same, variant=variant, severity=severity)
            for variant, severity in found.items()
        )
        verdicts.settle(release, standing)
        what = check + _within(found if len(release.variants) > 1 else ())
        activity.record(user, "accepted a finding of", release, owner, f"{what}: {reason}")
    verdicts.flag_tasks(release)


def withdraw(user: User, release: Release, check: str, variants: Sequence[str]) -> None:
    owner = release.environment.owner
    access.require_role(user, owner, Role.OWNER)
    check, wanted = _find_names(release, check, variants)
    given = release.acceptances.filter(check_name=check)
    with transaction.atomic():
        owner.lock()
        withdrawn, _ = (given.filter(variant__in=wanted) if wanted else given).delete()
        if not withdrawn:
            detail = f"No finding of {check}{_within(wanted)} is accepted for {release}."
            raise HubError(409, "no_acceptance", detail, "Its report lists those that are.")
        verdicts.settle(release, Dossier.standing_of(release))
        what = check + _within(wanted)
        activity.record(user, "withdrew an acceptance for", release, owner, what)
    verdicts.flag_tasks(release)


def _find_names(release: Release, check: str, variants: Sequence[str]) -> tuple[str, set[str]]:
    known = [variant.name for variant in release.variants]
    named = {starting.find_name("variant", name, known) for name in variants}
    return starting.find_name("check", check, DEFECTS), named


def _tidied(reason: str) -> str:
    reason = " ".join(storable(reason).split())
    if not 0 < len(reason) <= LONGEST_REASON:
        detail = f"Give a reason, of {LONGEST_REASON} characters at most."
        raise HubError(422, "invalid", detail, "Whoever sees the release will read it.")
    return reason


def _gravest(
    standing: Standing, given: verdicts.Acceptances, check: str, variants: set[str]
) -> dict[str, Severity]:
    """Of the check's open findings, by variant."""
    findings = (entry.finding for entry in standing.entries if entry.finding.check == check)
    mildest_first = sorted(findings, key=lambda each: -SEVERITIES.index(each.severity))
    return {
        each.variant: each.severity
        for each in mildest_first
        if not given.of(each) and (not variants or each.variant in variants)
    }


def _within(variants: Collection[str]) -> str:
    if len(variants) > 3:
        return f" in {len(variants)} variants"
    return f" in {', '.join(sorted(variants))}" if variants else ""
