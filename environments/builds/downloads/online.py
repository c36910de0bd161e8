"""The one load that has the network, as an install has it, and no secret."""

import os
import re
import shutil
import time
from collections.abc import Callable
from pathlib import Path

from django.conf import settings

from environments.builds import hosting, indexes, unpacking
from environments.builds.downloads import bundles, copies
from environments.models import Release, new_salt
from jobs.leases import Lease
from sandboxes import backends, processes
from sandboxes.processes import SandboxFailed
from sandboxes.specs import Spec

# Not an index's settings or a token, nor what would move a cache from where episodes look.
_PASSED_ON = re.compile(
    r"(?i:(HTTPS?|ALL|NO)_PROXY)|HF_ENDPOINT|HF_HUB_\w+_TIMEOUT|NLTK_ALLOW_PROXIED_URLOPEN"
)
MEASURED_EVERY_SECONDS = 1


class OnlineLoad:
    def __init__(self, release: Release, folder: Path, lease: Lease) -> None:
        self.release, self.folder, self.lease = release, folder, lease
        self.index = indexes.operator_settings()
        self.before: bundles.Survey = {}
        self.measure_at = 0.0

    def run(self, log: Callable[[str], None]) -> bundles.Survey:
        """What it wrote."""
        spec = self._prepare()

        def log_masked(line: str) -> None:
            log(self.index.mask(line))

        try:
            for _ in processes.run(spec, settings.BUILD_SECONDS, log_masked, self._check):
                pass  # Only a load with no network says what the release is.
        except SandboxFailed as failure:
            raise SandboxFailed(self.index.mask(str(failure))) from None
        return self._written()

    def _prepare(self) -> Spec:
        if not backends.current().isolates:  # The load that was stopped has written to them.
            shutil.rmtree(self.release.folder)
            unpacking.provide_for_build(self.release, self.lease)
        shutil.copytree(self.release.folder / "app", self.folder / bundles.APP)
        for top in bundles.TOPS:
            (self.folder / top).mkdir(exist_ok=True)
        spec = hosting.sandbox(self.release, serve=False)
        backends.for_image(spec.image).hand_over(self.folder)
        self.before = bundles.survey(self.folder)
        copies.show(spec, self.folder, writable=True)
        spec.orders.mode, spec.network = "fetch", True
        spec.orders.salts = dict.fromkeys(spec.orders.salts, new_salt())
        self._pass_on(spec)
        return spec

    def _pass_on(self, spec: Spec) -> None:
        known = self.index.variables | dict(os.environ)
        spec.variables |= {name: v for name, v in known.items() if v and _PASSED_ON.fullmatch(name)}
        for mount in self.index.mounts:
            if mount.target == indexes.CERTIFICATES:
                spec.mounts.append(mount)
                names = (*indexes.CERTIFICATE_VARIABLES, "CURL_CA_BUNDLE")
                spec.variables |= dict.fromkeys(names, mount.target)

    def _check(self) -> None:
        self.lease.check()
        if (began := time.monotonic()) > self.measure_at:
            self._written()
            self.measure_at = began + max(MEASURED_EVERY_SECONDS, 5 * (time.monotonic() - began))

    def _written(self) -> bundles.Survey:
        written = bundles.written(self.before, bundles.survey(self.folder))
        require_within_limit(bundles.size(written) // 2)  # Most are here twice, and stored once.
        return written


def require_within_limit(size: int) -> None:
    if size > settings.LARGEST_DOWNLOADS_BYTES:
        raise SandboxFailed(
            f"It downloads more than {settings.LARGEST_DOWNLOADS_BYTES:,} bytes, the hub's limit "
            "(ROLLYARD_DOWNLOADS_MB)."
        )
