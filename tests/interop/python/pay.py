"""Through the official Python client: a payment, its repeat, and its key on another amount.

Usage: pay.py URL MODE PAYMENT, with the bearer token in BURSAR_TOKEN. MODE is the client's own:
`legacy` for the handshake, or `auto` to discover. PAYMENT is the arguments of `x402_pay`, as JSON.
"""

import asyncio
import json
import os
import sys

import httpx2
from mcp import Client
from mcp.client.streamable_http import streamable_http_client


async def pay(url: str, mode: str, payment: dict[str, object]) -> dict[str, object]:
    headers = {"Authorization": f"Bearer {os.environ['BURSAR_TOKEN']}"}
    async with (
        httpx2.AsyncClient(headers=headers, timeout=90, trust_env=False) as http,
        Client(streamable_http_client(url, http_client=http), mode=mode) as client,
    ):
        listed = await client.list_tools()
        calls = [payment, payment, {**payment, "amount": "1000000 USDC"}]
        replies = [await client.call_tool("x402_pay", call) for call in calls]
        return {
            "version": client.protocol_version,
            "tools": [tool.name for tool in listed.tools],
            "replies": [reply.model_dump(mode="json", by_alias=True) for reply in replies],
        }


if __name__ == "__main__":
    url, mode, payment = sys.argv[1:]
    print(json.dumps(asyncio.run(pay(url, mode, json.loads(payment)))))
