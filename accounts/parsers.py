"""What Django REST Framework makes of a body before a view sees it."""

import io
from collections.abc import Mapping
from typing import IO, Any

from rest_framework.parsers import BaseParser, FormParser, JSONParser

from accounts.decoding import check_depth, too_deep


class ShallowJSONParser(JSONParser):
    """No deeper than the step path allows, since more would overflow the stack."""

    def parse(self, *args: Any, **kwargs: Any) -> Any:
        try:
            check_depth(document := super().parse(*args, **kwargs))
        except RecursionError:
            raise too_deep() from None
        return document


class UnlabelledParser(ShallowJSONParser):
    """A body with no `Content-Type` is JSON, as it is on the step path."""

    media_type = ""


class FormOrJSONParser(FormParser):
    """`curl -d` calls any body a form. The step path takes that for JSON, and so does this."""

    def parse(
        self,
        stream: IO[Any],
        media_type: str | None = None,
        parser_context: Mapping[str, Any] | None = None,
    ) -> Any:
        body = stream.read()
        parser = ShallowJSONParser() if body.lstrip().startswith(b"{") else FormParser()
        return parser.parse(io.BytesIO(body), media_type, parser_context)


class Unread(BaseParser):
    """Leaves a large body to the view, since Python's own parser would hold up live episodes."""

    media_type = "*/*"

    def parse(self, *args: Any, **kwargs: Any) -> dict[str, Any]:
        return {}
