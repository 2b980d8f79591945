"""An outage, a fallback and an approval. The interop suite injects the faults and counts transfers.

Usage: tour.py RECIPIENT WALLET PROJECT EMPTY_PROJECT. The project has the endpoints `primary` and
`fallback`. Each step prints a line of JSON.
"""

import asyncio
import json
import sys

from bursar import NetworkError, Retry, X402Provider


async def main(recipient: str, wallet: str, project: str, empty_project: str) -> None:
    provider = X402Provider(network="localnet", wallet_path=wallet, project=project)
    try:
        await provider.pay("1 USDC", recipient, idempotency_key="outage")
    except NetworkError as error:
        print(json.dumps({"code": error.code, "retryable": error.retryable}))
    await provider.aclose()

    async with X402Provider(
        network="localnet", wallet_path=wallet, project=project, retry=Retry(attempts=10)
    ) as provider:
        payment = await provider.pay("1 USDC", recipient, idempotency_key="outage")
        status = await provider.wait(payment.session_id)
        print(json.dumps({"paid": status.paid, "tx_signature": status.tx_signature}))

        await asyncio.to_thread(input)
        terms = {"amount": "2 USDC", "recipient": recipient}
        session = await provider.call_tool("x402.initialize_payment", terms)
        result = await provider.authorize_transaction(session.session_id, rpc="primary")
        await provider.wait(session.session_id)
        print(json.dumps({"rpc_endpoint": result.rpc_endpoint}))

    async with X402Provider(network="sandbox", project=empty_project) as provider:
        result = await provider.pay("10000 USDC", recipient, idempotency_key="large")
        print(json.dumps({"status": result.status, "asks": result.requires_human_approval}))


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
