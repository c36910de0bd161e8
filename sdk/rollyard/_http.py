"""Requests to a hub's REST API, with every failure raised as a `HubError`."""

import contextlib
import json
import time
from collections.abc import Iterator
from typing import Any
from urllib.parse import urlsplit

import httpx

from rollyard import _credentials
from rollyard.errors import UNREACHABLE, HubError


class Api:
    def __init__(self, credentials: _credentials.Credentials | None = None) -> None:
        credentials = credentials or _credentials.find()
        self.url = credentials.url
        self._token = credentials.token
        self._client = httpx.Client(timeout=httpx.Timeout(300, connect=10))

    def request(self, method: str, path: str, **options: Any) -> Any:
        with self.stream(method, path, **options) as response:
            return None if response.status_code == 204 else self._document(response)

    def every(self, path: str) -> list[Any]:
        """The results of all of a list's pages."""
        page = self.request("GET", f"{path}?limit=1000")
        found: list[Any] = page["results"]
        while page["next"]:
            page = self.request("GET", f"{path}?{urlsplit(page['next']).query}")
            found += page["results"]
        return found

    def patiently(self, path: str, seconds: float = 120) -> Any:
        """A job outlasts a restart of the hub, so the wait for it does too."""
        deadline = time.monotonic() + seconds
        while True:
            try:
                return self.request("GET", path)
            except HubError as error:
                may_pass = error.code == UNREACHABLE or error.status == 503
                if not may_pass or time.monotonic() > deadline:
                    raise
            time.sleep(1)

    @contextlib.contextmanager
    def stream(self, method: str, path: str, **options: Any) -> Iterator[httpx.Response]:
        """A successful reply, whose body is yet to be read."""
        try:
            headers = {"Authorization": f"Bearer {self._token}"}
            address = f"{self.url}/api/v1/{path}"
            with self._client.stream(method, address, headers=headers, **options) as response:
                if not response.is_success:
                    raise self._refusal(response)
                yield response
        except (httpx.HTTPError, httpx.InvalidURL, UnicodeError) as error:
            detail = f"The hub at {self.url} could not be reached: {error}."
            raise HubError(0, UNREACHABLE, detail, "Is it running? See ROLLYARD_URL.") from None

    def _document(self, response: httpx.Response) -> Any:
        try:
            return json.loads(response.read())
        except ValueError:
            raise self._not_a_hub(response) from None

    def _refusal(self, response: httpx.Response) -> HubError:
        body = self._document(response)
        try:
            return HubError(response.status_code, body["code"], body["detail"], body["hint"])
        except (KeyError, TypeError):
            return self._not_a_hub(response)

    def _not_a_hub(self, response: httpx.Response) -> HubError:
        detail = f"{self.url} answered {response.status_code}, and not as a hub would."
        return HubError(response.status_code, UNREACHABLE, detail)
