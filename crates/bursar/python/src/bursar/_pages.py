"""Reading the rest of a response that came as its first page."""

import base64
import contextlib
import json
from collections.abc import Awaitable, Callable, Mapping
from decimal import Decimal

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
        with contextlib.suppress(ValueError, ArithmeticError, RecursionError):
            fields["body"] = json.loads(text.lstrip("\ufeff"), parse_int=_int, parse_float=_float)
    if "events" in fields and isinstance(fields["body"], list):
        fields["truncated"] = len(fields["body"]) < fields["events"]
    return Result(fields)


def _int(digits: str) -> int | str:
    """As in a body that came whole, one past 64 bits is a string."""
    return int(digits) if len(digits) <= 20 and -(2**63) <= int(digits) < 2**64 else digits


def _float(digits: str) -> float | str:
    """So is a number that would be rounded."""
    return float(digits) if Decimal(repr(float(digits))) == Decimal(digits) else digits
