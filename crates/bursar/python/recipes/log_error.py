"""Usage: log_error.py AMOUNT RECIPIENT KEY"""

import asyncio
import json
import logging
import sys

from bursar import X402Error, X402Provider

log = logging.getLogger("payments")


async def main(amount: str, recipient: str, key: str) -> None:
    async with X402Provider() as provider:
        try:
            print((await provider.pay(amount, recipient, idempotency_key=key)).status)
        except X402Error as error:
            log.error("%s", json.dumps({"idempotency_key": key, **error.to_dict()}))
            sys.exit(1)


if __name__ == "__main__":
    logging.basicConfig(stream=sys.stdout, format="%(message)s")
    asyncio.run(main(*sys.argv[1:]))
