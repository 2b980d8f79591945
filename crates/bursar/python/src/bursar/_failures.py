"""Errors that arise on this side of the connection.

Each has `details.sent`, which is false only if the call provably did not run. Its effect, and
whether it may be repeated, depend on the call, which settles them.
"""

import re

from mcp import ConnectionClosedError, MCPError

from bursar._error import X402Error

_URL = re.compile(r"(\w+://)(?:[^\s/]*@)?([^\s/?#]*)\S*")


def without_url_secrets(text: str) -> str:
    """Cuts each URL down to its scheme, host and port."""
    return _URL.sub(r"\1\2", text)


def failure(
    code: str, message: str, *, sent: bool, passing: bool = False, hint: str = "", **details: object
) -> X402Error:
    return X402Error(code, message, passing, hint=hint, details={**details, "sent": sent})


def timed_out(seconds: float, *, sent: bool) -> X402Error:
    message = f"The server did not answer within {seconds:g} s"
    return failure("TIMEOUT", message, sent=sent, passing=True, timeout_ms=round(seconds * 1000))


def disconnected(message: str, error_type: str, *, sent: bool, **details: object) -> X402Error:
    details |= {"error_type": error_type, "timeout_ms": None}
    return failure("NETWORK_ERROR", message, sent=sent, passing=True, hint="", **details)


def from_sdk(error: BaseException) -> X402Error:
    if isinstance(error, ConnectionClosedError):
        return disconnected("The connection to the server was lost", "reset", sent=True)
    if not isinstance(error, MCPError):
        # Its text could quote a header.
        return unreadable(type(error).__name__)
    if isinstance(error.data, dict) and isinstance(error.data.get("code"), str):
        return X402Error.from_dict(error.data)
    return unreadable(f"JSON-RPC error {error.code}, {without_url_secrets(error.message)}")


def unreadable(why: str) -> X402Error:
    hint = "Check that the server is Bursar, and read its log."
    message = f"The server gave neither a result nor an error of Bursar's: {why}"
    return failure("INTERNAL_ERROR", message, sent=True, hint=hint)
