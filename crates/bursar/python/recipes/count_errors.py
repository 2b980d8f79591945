"""Usage: count_errors.py < LINES, each of them AMOUNT,RECIPIENT,KEY"""

import asyncio
import csv
import sys
from collections import Counter

from bursar import X402Error, X402Provider


async def main(payments: list[list[str]]) -> None:
    errors: Counter[tuple[str, str]] = Counter()
    async with X402Provider() as provider:
        for amount, recipient, key in payments:
            try:
                await provider.pay(amount, recipient, idempotency_key=key)
            except X402Error as error:
                # Codes and effects are few and stable. Messages are neither.
                errors[error.code, error.effect] += 1
    for (code, effect), count in errors.most_common():
        print(count, code, effect)


if __name__ == "__main__":
    asyncio.run(main([row for row in csv.reader(sys.stdin) if row]))
