import io
from collections.abc import Mapping
from typing import IO, Any

from rest_framework.parsers import FormParser, JSONParser


class FormOrJSONParser(FormParser):
    """`curl -d` calls any body a form. The step path takes that for JSON, and so does this."""

    def parse(
        self,
        stream: IO[Any],
        media_type: str | None = None,
        parser_context: Mapping[str, Any] | None = None,
    ) -> Any:
        body = stream.read()
        parser = JSONParser() if body.lstrip().startswith(b"{") else FormParser()
        return parser.parse(io.BytesIO(body), media_type, parser_context)
