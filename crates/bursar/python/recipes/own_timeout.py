"""Usage: own_timeout.py AMOUNT RECIPIENT KEY"""

import asyncio
import sys

from bursar import X402Provider, X402TimeoutError


async def main(amount: str, recipient: str, key: str) -> None:
    order = {"amount": amount, "recipient": recipient, "idempotency_key": key}
    async with X402Provider() as provider:
        try:
            payment = await provider.call_tool("x402_pay", order, timeout=3)
        except X402TimeoutError as error:
            print(f"No answer yet, and the effect is {error.effect}")
            # The same key joins the payment if it began, and makes it if it did not.
            payment = await provider.call_tool("x402_pay", order)
        print((await provider.wait(payment.session_id, timeout=120)).status)


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
