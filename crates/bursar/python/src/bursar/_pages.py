"""Reading the rest of a response that came as its first page."""

import base64
import contextlib
import json
from collections.abc import Awaitable, Callable, Mapping

from bursar._error import X402Error
from bursar._result import Result

_READ = "x402_read_content"
_LARGEST_PAGE = 1024 * 1024


async def read_on(
    first: Result, call: Callable[[str, Mapping[str, object]], Awaitable[Result]]
) -> Result:
    """`first` with its whole body. If that cannot be read it stays as it is, with its `next`."""
    match first:
        case {"truncated": True, "body": str() | None as start, "next": {"tool": str(tool)}} if (
            tool == _READ
        ):
            parts, page = [(start or "").encode()], first
        case _:
            return first
    try:
        while "next" in page:
            page = await call(_READ, {**page.next.arguments, "limit": _LARGEST_PAGE})
            is_text = page.encoding == "text"
            parts.append(page.content.encode() if is_text else base64.b64decode(page.content))
    except X402Error:
        return first

    fields = {name: it for name, it in first.items() if name not in ("next", "hint")}
    fields["truncated"] = not page.complete
    if start is None:
        fields.update(body=base64.b64encode(b"".join(parts)).decode(), body_encoding="base64")
        return Result(fields)
    fields["body"] = text = b"".join(parts).decode()
    if text.lstrip("\ufeff \t\r\n").startswith(("{", "[")):
        with contextlib.suppress(ValueError, RecursionError):
            fields["body"] = json.loads(text.lstrip("\ufeff"))
    return Result(fields)
