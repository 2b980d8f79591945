"""Usage: retry_with_backoff.py AMOUNT RECIPIENT KEY"""

import asyncio
import sys

from bursar import Retry, X402Provider


async def main(amount: str, recipient: str, key: str) -> None:
    # Pauses of up to 1, 2, 4, 8 and 16 s. Every attempt has the same key.
    async with X402Provider(retry=Retry(attempts=6, backoff=1)) as provider:
        payment = await provider.pay(amount, recipient, idempotency_key=key)
        print((await provider.wait(payment.session_id)).status)


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
