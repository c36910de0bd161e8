"""Requests to a hub's REST API, with every failure raised as a `HubError`."""

from typing import Any

import httpx

from rollyard._credentials import Credentials
from rollyard.errors import HubError

UNREACHABLE = "unreachable"


class Api:
    def __init__(self, credentials: Credentials) -> None:
        self.url = credentials.url
        self._token = credentials.token
        self._client = httpx.Client(timeout=httpx.Timeout(300, connect=10))

    def request(self, method: str, path: str, **options: Any) -> Any:
        try:
            headers = {"Authorization": f"Bearer {self._token}"}
            address = f"{self.url}/api/v1/{path}"
            response = self._client.request(method, address, headers=headers, **options)
        except (httpx.HTTPError, httpx.InvalidURL, UnicodeError) as error:
            detail = f"The hub at {self.url} could not be reached: {error}."
            raise HubError(0, UNREACHABLE, detail, "Is it running? See ROLLYARD_URL.") from None
        try:
            body = response.json()
            if response.is_success:
                return body
            raise HubError(response.status_code, body["code"], body["detail"], body["hint"])
        except (ValueError, KeyError, TypeError):
            detail = f"{self.url} answered {response.status_code}, and not as a hub would."
            raise HubError(response.status_code, UNREACHABLE, detail) from None
