"""Usage: circuit_breaker.py AMOUNT RECIPIENT KEY"""

import asyncio
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager

from bursar import CircuitOpenError, X402Error, X402Provider


class Breaker:
    def __init__(self, threshold: int, rest: float) -> None:
        self.threshold, self.rest = threshold, rest
        self.failures, self.open_until = 0, 0.0

    @contextmanager
    def guard(self) -> Iterator[None]:
        if self.failures >= self.threshold:
            if (left := self.open_until - time.monotonic()) > 0:
                # The effect stays `unknown`: an earlier call with this key may have paid.
                details = {"retry_after": left}
                raise CircuitOpenError(message="Resting", retryable=True, details=details)
            # This call is the trial, and the others go on waiting.
            self.open_until = time.monotonic() + self.rest
        try:
            yield
        except X402Error as error:
            # A refusal shows that the server works.
            self.failures = self.failures + 1 if error.category == "network" else 0
            self.open_until = time.monotonic() + self.rest
            raise
        self.failures = 0


async def main(amount: str, recipient: str, key: str) -> None:
    breaker = Breaker(threshold=3, rest=5)
    async with X402Provider() as provider:
        while True:
            try:
                with breaker.guard():
                    payment = await provider.pay(amount, recipient, idempotency_key=key)
                break
            except X402Error as error:
                # An expired session is retryable too, but a repeat would open a new one.
                if not (error.retryable and error.category in ("network", "rate_limit")):
                    raise
                print(error.code)
                await asyncio.sleep(error.retry_after or 0.2)
        print((await provider.wait(payment.session_id)).status)


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
