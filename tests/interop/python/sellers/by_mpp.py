"""The official Python MPP seller. Its argument has its terms, and it prints its port."""

import itertools
import json
import secrets
import socket
import sys
from decimal import Decimal
from typing import Any

import uvicorn
from fastapi import FastAPI, Request
from fastapi.responses import JSONResponse
from solana_pay_kit import MemoryStore
from solana_pay_kit._paycore.rpc import SolanaRpc
from solana_pay_kit.protocols.mpp.core.headers import format_receipt
from solana_pay_kit.protocols.mpp.server.charge import Config, Mpp
from solana_pay_kit.protocols.mpp.server.middleware import pay
from solders.keypair import Keypair

TERMS = json.loads(sys.argv[1])
SPONSOR = Keypair.from_bytes(bytes(TERMS["feePayer"]))
app = FastAPI()
reports = itertools.count(1)


async def deliver(_request: Request, _credential: object, receipt: object) -> JSONResponse:
    headers = {"payment-receipt": format_receipt(receipt)}
    return JSONResponse({"report": next(reports)}, headers=headers)


def sell(path: str, currency: str, sponsor: Keypair | None, **options: object) -> None:
    decimals = 9 if currency == "SOL" else 6
    config = Config(
        recipient=TERMS["recipient"],
        currency=currency,
        decimals=decimals,
        network="localnet",
        rpc_url=TERMS["rpc"],
        rpc=SolanaRpc(TERMS["rpc"]),
        secret_key=secrets.token_hex(32),
        fee_payer_signer=sponsor,
        store=MemoryStore(),
    )
    price = f"{Decimal(TERMS['price']).scaleb(-decimals):f}"
    paywall = pay(Mpp(config), price, description="A café report", **options)(deliver)

    @app.get(path)
    async def route(request: Request) -> JSONResponse:
        answer: JSONResponse | dict[str, Any] = await paywall(request)
        if isinstance(answer, JSONResponse):
            return answer
        return JSONResponse(answer["body"], answer["status_code"], answer["headers"])


sell("/report", TERMS["mint"], SPONSOR)
sell("/order", TERMS["mint"], SPONSOR, external_id="order-7")
sell("/own-fee", TERMS["mint"], None)
sell("/sol", "SOL", None)
sell("/sponsored-sol", "SOL", SPONSOR)
sell("/split", TERMS["mint"], None, splits=[{"recipient": str(SPONSOR.pubkey()), "amount": "1"}])

listener = socket.create_server(("127.0.0.1", 0))
print(listener.getsockname()[1], flush=True)
uvicorn.Server(uvicorn.Config(app, log_level="error")).run([listener])
