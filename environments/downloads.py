"""Send a file without holding it in memory."""

from collections.abc import AsyncIterator, Iterator

from asgiref.sync import sync_to_async
from django.http import StreamingHttpResponse
from django.utils.http import content_disposition_header


def attachment(chunks: Iterator[bytes], size: int, name: str) -> StreamingHttpResponse:
    response = inline(chunks, size, "application/octet-stream")
    response["Content-Disposition"] = str(content_disposition_header(True, name))
    return response


def inline(chunks: Iterator[bytes], size: int, content_type: str) -> StreamingHttpResponse:
    headers = {"Content-Length": str(size), "Cache-Control": "private, no-cache"}
    return StreamingHttpResponse(_off_the_loop(chunks), content_type=content_type, headers=headers)


async def _off_the_loop(chunks: Iterator[bytes]) -> AsyncIterator[bytes]:
    """Under ASGI, Django would read an ordinary iterator to its end before sending any of it."""
    # In the request's own thread, since the loop's few are the live episodes' to use.
    read = sync_to_async(lambda: next(chunks, None))
    while (chunk := await read()) is not None:
        yield chunk
