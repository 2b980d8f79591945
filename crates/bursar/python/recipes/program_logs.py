"""Usage: program_logs.py AMOUNT RECIPIENT KEY"""

import asyncio
import sys

from bursar import TransactionFailedError, X402Provider


async def main(amount: str, recipient: str, key: str) -> None:
    async with X402Provider() as provider:
        try:
            print((await provider.pay(amount, recipient, idempotency_key=key)).status)
        except TransactionFailedError as error:
            failure = error.details
            print(f"Failed in {failure.tx_signature or 'simulation'}: {failure.reason}")
            for line in failure.logs:
                # A program chooses these words, so keep them from driving the terminal.
                print(f"  {line!r}")
            sys.exit(1)


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
