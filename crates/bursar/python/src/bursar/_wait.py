"""Following a payment to its end."""

import asyncio
from collections.abc import Awaitable, Callable

from bursar._error import X402Error
from bursar._result import Result

_FINAL = ("settled", "partly_paid", "failed", "expired", "rejected", "cancelled")


async def until_final(look: Callable[[], Awaitable[Result]], interval: float) -> Result:
    while True:
        pause = interval
        try:
            session = await look()
            if session.status in _FINAL:
                return session
        except X402Error as error:
            if not error.retryable:
                # Only the server can say that the payment was not made.
                error.effect = error.effect if error.request_id else "unknown"
                raise
            pause = max(interval, error.retry_after or 0)
        await asyncio.sleep(pause)


def timed_out(session_id: str, seconds: float) -> X402Error:
    return X402Error(
        "TIMEOUT",
        f"{session_id} was not seen to end within {seconds:g} s",
        retryable=True,
        effect="unknown",
        details={"session_id": session_id, "timeout_ms": round(seconds * 1000)},
        hint="The payment goes on. Wait again, and do not pay again.",
    )
