"""The official Python x402 seller, over HTTP and as an MCP tool.

Its argument has its terms, and it prints its port.
"""

import itertools
import json
import socket
import sys

import uvicorn
from mcp.server.fastmcp import FastMCP
from solders.keypair import Keypair
from starlette.middleware.base import BaseHTTPMiddleware
from starlette.requests import Request
from starlette.responses import JSONResponse
from x402 import x402Facilitator, x402ResourceServer
from x402.http.middleware.fastapi import payment_middleware
from x402.http.types import PaymentOption, RouteConfig
from x402.mcp.server import create_payment_wrapper
from x402.mechanisms.svm.exact import register_exact_svm_facilitator, register_exact_svm_server
from x402.mechanisms.svm.signers import FacilitatorKeypairSigner
from x402.schemas import AssetAmount, ResourceConfig

NETWORK = "solana:EtWTRABZaYq6iMfeYKouRu166VU2xqa1"
TERMS = json.loads(sys.argv[1])
PRICE = AssetAmount(amount=str(TERMS["price"]), asset=TERMS["mint"])
reports = itertools.count(1)

signer = FacilitatorKeypairSigner(Keypair.from_bytes(bytes(TERMS["feePayer"])), TERMS["rpc"])
facilitator = register_exact_svm_facilitator(x402Facilitator(), signer, NETWORK)
server = register_exact_svm_server(x402ResourceServer(facilitator), NETWORK, TERMS["rpc"])
server.initialize()
offer = ResourceConfig(scheme="exact", network=NETWORK, pay_to=TERMS["recipient"], price=PRICE)
tools = FastMCP("reports", log_level="ERROR")


async def report(topic: str = "") -> str:
    return json.dumps({"report": next(reports), "topic": topic})


async def page(_request: Request) -> JSONResponse:
    return JSONResponse({"report": next(reports)})


paywall = create_payment_wrapper(server, accepts=server.build_payment_requirements(offer))
tools.tool(name="report")(paywall(report))
app = tools.streamable_http_app()
app.add_route("/report", page)
option = PaymentOption(scheme="exact", network=NETWORK, pay_to=TERMS["recipient"], price=PRICE)
routes = {"GET /report": RouteConfig(accepts=option)}
app.add_middleware(BaseHTTPMiddleware, dispatch=payment_middleware(routes, server))

listener = socket.create_server(("127.0.0.1", 0))
print(listener.getsockname()[1], flush=True)
uvicorn.Server(uvicorn.Config(app, log_level="error")).run([listener])
