"""The operator's package index, certificate and proxy settings, as uv in a sandbox needs them.

uv does not read pip's configuration, so that is translated. uv's own settings win over it.
"""

import configparser
import os
import re
import ssl
import sys
import tomllib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import unquote, urlsplit

from sandboxes.specs import Mount

PASSED_ON = re.compile(
    r"UV_(DEFAULT_INDEX|INDEX(_\w+)?|EXTRA_INDEX_URL|FIND_LINKS|INSECURE_HOST|HTTP_\w+|OFFLINE"
    r"|NATIVE_TLS|SYSTEM_CERTS|EXCLUDE_NEWER|CONSTRAINT)|SSL_CLIENT_CERT"
    r"|(?i:(HTTPS?|ALL|NO)_PROXY)"
)
FROM_PIP = {
    "index-url": "UV_INDEX_URL",
    "extra-index-url": "UV_EXTRA_INDEX_URL",
    "find-links": "UV_FIND_LINKS",
    "trusted-host": "UV_INSECURE_HOST",
    "constraint": "UV_CONSTRAINT",
    "client-cert": "SSL_CLIENT_CERT",
    "proxy": "ALL_PROXY",
    "timeout": "UV_HTTP_TIMEOUT",
    "default-timeout": "UV_HTTP_TIMEOUT",
}
INDEXES = ("UV_DEFAULT_INDEX", "UV_INDEX", "UV_INDEX_URL", "UV_EXTRA_INDEX_URL")
# pip skips such a folder when it is absent. Skipping an absent main index or constraints file
# would install what the operator ruled out, so those stay, and fail the build.
OPTIONAL = ("UV_EXTRA_INDEX_URL", "UV_FIND_LINKS")
UV_CONFIG = "/rollyard/uv.toml"
CERTIFICATES = "/rollyard/certificates.pem"
CERTIFICATE_VARIABLES = ("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "GIT_SSL_CAINFO")


@dataclass
class IndexSettings:
    variables: dict[str, str] = field(default_factory=dict)
    mounts: list[Mount] = field(default_factory=list)
    arguments: list[str] = field(default_factory=list)

    def mask(self, text: str) -> str:
        """Keep an index's password out of a build's log."""
        for name, value in self.variables.items():
            if name.endswith("_PASSWORD") and value:
                text = text.replace(value, "****")
        return re.sub(r"(?<=://)[^/@\s]+@", "****@", text)


def operator_settings(environ: Mapping[str, str] = os.environ) -> IndexSettings:
    pip = _pip_options(environ)
    found = IndexSettings(_translate(pip))
    found.variables |= {name: v for name, v in environ.items() if v and PASSED_ON.fullmatch(name)}
    if "UV_DEFAULT_INDEX" in found.variables:
        found.variables.pop("UV_INDEX_URL", None)
    if pip.get("no-index", "").lower() in ("1", "true", "yes", "on"):
        found.arguments.append("--no-index")
    _add_local_sources(found)
    _add_uv_config(found, environ)
    _add_certificates(found, pip, environ)
    return found


def _pip_options(environ: Mapping[str, str]) -> dict[str, str]:
    parser = configparser.RawConfigParser(strict=False)
    if (named := environ.get("PIP_CONFIG_FILE", "")) != os.devnull:
        shared, own = _config_folders(environ)
        files = [*(folder / "pip/pip.conf" for folder in shared), Path("/etc/pip.conf")]
        files += [Path(environ.get("HOME", "/"), ".pip/pip.conf"), own / "pip/pip.conf"]
        parser.read([*files, Path(sys.prefix, "pip.conf"), named])
    sections = [parser[name] for name in ("global", "install") if name in parser]
    options = [pair for section in sections for pair in section.items()]
    options += [(name[4:], value) for name, value in environ.items() if name.startswith("PIP_")]
    return {name.lower().replace("_", "-"): value for name, value in options if value}


def _config_folders(environ: Mapping[str, str]) -> tuple[list[Path], Path]:
    shared = [Path(folder) for folder in environ.get("XDG_CONFIG_DIRS", "/etc/xdg").split(":")]
    return shared, Path(environ.get("XDG_CONFIG_HOME") or f"{environ.get('HOME', '')}/.config")


def _translate(pip: dict[str, str]) -> dict[str, str]:
    variables = {FROM_PIP[name]: " ".join(pip[name].split()) for name in FROM_PIP if name in pip}
    if "UV_FIND_LINKS" in variables:
        variables["UV_FIND_LINKS"] = variables["UV_FIND_LINKS"].replace(" ", ",")
    if "UV_HTTP_TIMEOUT" in variables:
        variables["UV_HTTP_TIMEOUT"] = variables["UV_HTTP_TIMEOUT"].partition(".")[0]
    if "extra-index-url" in pip:
        # pip takes the best version from any index, where uv stops at the first with the name.
        variables["UV_INDEX_STRATEGY"] = "unsafe-best-match"
    return variables


def _add_local_sources(found: IndexSettings) -> None:
    for name in (*INDEXES, "UV_FIND_LINKS", "UV_CONSTRAINT", "SSL_CLIENT_CERT"):
        if name not in found.variables:
            continue
        separator = "," if name == "UV_FIND_LINKS" else " "
        given = found.variables.pop(name).split(separator)
        sources = [source for source in given if _mount(found, source) or name not in OPTIONAL]
        if sources:
            found.variables[name] = separator.join(sources)


def _mount(found: IndexSettings, source: str) -> bool:
    """Let the sandbox see a source that lies on this machine. False if it does not exist."""
    address = urlsplit(re.sub(r"^[\w-]+=", "", source))
    if address.scheme not in ("", "file"):
        return True
    path = Path(unquote(address.path))
    if not (path.is_absolute() and path.exists()):
        return False
    # A mirror's pages link to files in a folder beside them.
    beside = ("files", "packages") if path.name == "simple" else ()
    for shared in (path, *(path.with_name(name) for name in beside)):
        if shared.exists():
            found.mounts.append(Mount(str(shared), str(shared)))
    return True


def _add_uv_config(found: IndexSettings, environ: Mapping[str, str]) -> None:
    shared, own = _config_folders(environ)
    candidates = [Path(environ.get("UV_CONFIG_FILE", ""))]
    candidates += [folder / "uv/uv.toml" for folder in (own, *shared, Path("/etc"))]
    if config := next((path for path in candidates if path.is_file()), None):
        found.mounts.append(Mount(str(config), UV_CONFIG))
        found.variables["UV_CONFIG_FILE"] = UV_CONFIG
        for source in _sources_in(tomllib.loads(config.read_text())):
            _mount(found, source)
    else:
        found.variables["UV_NO_CONFIG"] = "1"


def _sources_in(config: Mapping[str, object]) -> Iterator[str]:
    for key in ("index", "index-url", "extra-index-url", "find-links"):
        value = config.get(key, [])
        for entry in value if isinstance(value, list) else [value]:
            yield str(entry.get("url", "") if isinstance(entry, dict) else entry)


def _add_certificates(
    found: IndexSettings, pip: dict[str, str], environ: Mapping[str, str]
) -> None:
    candidates = [pip.get("cert"), *map(environ.get, (*CERTIFICATE_VARIABLES, "CURL_CA_BUNDLE"))]
    candidates.append(ssl.get_default_verify_paths().cafile)
    if bundle := next((path for path in candidates if path and Path(path).is_file()), None):
        found.mounts.append(Mount(bundle, CERTIFICATES))
        found.variables |= dict.fromkeys(CERTIFICATE_VARIABLES, CERTIFICATES)
