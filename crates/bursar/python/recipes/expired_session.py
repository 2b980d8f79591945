"""Usage: expired_session.py AMOUNT RECIPIENT PERIOD"""

import asyncio
import sys

from bursar import SessionExpiredError, X402Provider


async def main(amount: str, recipient: str, period: str) -> None:
    key = f"hosting-{recipient}-{period}"
    async with X402Provider() as provider:
        for _ in range(3):
            try:
                session = await provider.initialize_payment(
                    amount, recipient, idempotency_key=key, reference=f"hosting-{period}"
                )
                if session.paid:
                    print(f"{period} was already paid")
                    return
                await asyncio.to_thread(input, f"Press Enter to pay {session.amount}\n")
                await provider.authorize_transaction(session.session_id)
            except SessionExpiredError as error:
                # Nothing was paid, and the same key now opens a new session.
                print(error.code)
            else:
                print((await provider.wait(session.session_id)).status)
                return
    sys.exit("Three sessions expired")


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
