"""Usage: endpoints_in_turn.py AMOUNT RECIPIENT KEY RPC_NAME..."""

import asyncio
import sys

from bursar import NetworkError, RPCError, X402Provider


async def main(amount: str, recipient: str, key: str, first: str, *others: str) -> None:
    endpoints = [first, *others]
    async with X402Provider() as provider:
        # One session for all the endpoints, so there is at most one transfer.
        session = await provider.initialize_payment(amount, recipient, idempotency_key=key)
        for name in endpoints:
            try:
                await provider.authorize_transaction(session.session_id, rpc=name)
            except (NetworkError, RPCError) as error:
                print(f"{name}: {error.code}")
                if name == endpoints[-1]:
                    raise
            else:
                payment = await provider.wait(session.session_id)
                print(payment.status, "through", payment.get("rpc_name"))
                return


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
