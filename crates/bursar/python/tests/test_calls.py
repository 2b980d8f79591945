"""The tools, through a real server."""

import base64
import json
import os
from decimal import Decimal
from http.server import BaseHTTPRequestHandler

from scene import VENDOR, Scene

import bursar


class Echo(BaseHTTPRequestHandler):
    """An MCP server whose tools are free, and give their arguments back."""

    def do_POST(self) -> None:
        asked = json.loads(self.rfile.read(int(self.headers["content-length"])))
        result = {"content": [], "structuredContent": asked.get("params", {}).get("arguments")}
        if asked["method"] == "initialize":
            server = {"name": "echo", "version": "1"}
            result = {"protocolVersion": "2025-06-18", "capabilities": {}, "serverInfo": server}
        self.send_response(200)
        self.end_headers()
        answer = {"jsonrpc": "2.0", "id": asked.get("id"), "result": result}
        self.wfile.write(json.dumps(answer).encode())


class Calls(Scene):
    async def test_another_servers_tool_is_called_with_its_arguments(self) -> None:
        self.configure(
            "policy.yaml", {"limits": [{"max": "1 USDC"}], "hosts": {"allow": ["127.0.0.1"]}}
        )
        called = await self.provider().call(self.site(Echo), "echo", {"a": 1}, idempotency_key="k")
        self.assertEqual((called.body.structuredContent, called.payment), ({"a": 1}, None))

    async def test_each_payment_tool_has_a_method(self) -> None:
        provider = self.provider(network="sandbox")
        self.assertEqual((await provider.estimate_fees("1 SOL", VENDOR)).decision, "allow")
        session = await provider.initialize_payment("0.1 SOL", VENDOR, purpose=None)
        await provider.authorize_transaction(session.session_id)
        ended = await provider.wait(session.session_id, interval=0.05)
        self.assertEqual((ended.paid, ended["amount"]), (True, "0.1 SOL"))
        status = await provider.verify_settlement(tx_signature=ended.tx_signature)
        self.assertIn(status.settlement_state, ("confirmed", "finalized"))

        large = await provider.pay("10000 USDC", VENDOR, idempotency_key="large")
        late = await self.fails(bursar.X402TimeoutError, provider.wait(large.session_id, timeout=1))
        self.assertEqual(late.effect, "unknown")
        await provider.cancel_payment(large.session_id)
        self.assertEqual((await provider.wait(large.session_id)).status, "cancelled")
        self.assertEqual(len((await provider.list_payments(status="settled")).payments), 1)
        await self.fails(bursar.SessionNotFoundError, provider.wait("sess_0123456789abcdef"))

        (found,) = (await provider.discover("six years")).results
        self.assertEqual((await provider.quote(found.url)).amount, "0.05 USDC")
        bought = await provider.fetch(found.url, idempotency_key="r")
        more = await provider.read_content(bought.payment.session_id, offset=1, limit=9)
        self.assertIn(bought.body[1:10], more.values())
        self.assertEqual((await provider.query_balance()).balances.USDC, "49999.95 USDC")

    async def test_a_batch_is_paid_once_and_can_be_waited_for(self) -> None:
        provider = self.provider(network="sandbox")
        rows = [{"amount": f"{n} USDC", "recipient": VENDOR, "memo": "December"} for n in (1, 2)]
        batch = await provider.pay_batch(rows, idempotency_key="run")
        ended = await provider.wait(batch.batch_id, interval=0.05)
        self.assertEqual((ended.status, ended.totals.paid.USDC), ("settled", "3 USDC"))
        self.assertTrue((await provider.pay_batch(rows, idempotency_key="run")).replayed)
        self.assertEqual(len((await provider.list_payments(batch_id=batch.batch_id)).payments), 2)
        self.assertEqual((await provider.query_balance()).balances.USDC, "49997 USDC")

    async def test_a_large_body_comes_whole(self) -> None:
        rows, picture = [{"id": n, "name": "Zoë"} for n in range(50_000)], bytes(range(256)) * 200
        bodies = {"/rows": json.dumps(rows, ensure_ascii=False).encode(), "/picture": picture}
        exact = ["0.123456789012345678901234", str(10**24)]
        bodies["/numbers"] = f"[{', '.join(exact)}, 0.5{' ' * 30_000}, {json.dumps(rows)}]".encode()

        class Site(BaseHTTPRequestHandler):
            def do_GET(self) -> None:
                self.wfile.write(b"HTTP/1.0 200 OK\r\n\r\n" + bodies[self.path])

        self.configure("policy.yaml", {"limits": [], "hosts": {"allow": ["127.0.0.1"]}})
        origin, provider = self.site(Site), self.provider()
        for path, body in [
            ("/rows", rows),
            ("/numbers", [*exact, 0.5, rows]),
            ("/picture", base64.b64encode(picture).decode()),
        ]:
            result = await provider.fetch(origin + path, idempotency_key=path)
            self.assertTrue(result.body == body and not result.truncated and "next" not in result)

    async def test_a_refusal_raises_with_every_field(self) -> None:
        self.configure("policy.yaml", {"limits": [{"max": "1 USDC"}]})
        call = self.provider().pay("2 USDC", VENDOR, idempotency_key="a")
        error = await self.fails(bursar.PolicyViolationError, call)
        self.assertEqual((error.effect, error.retryable), ("none", False))
        self.assertEqual((error.chain, error.details.limit), (["x402_pay", "payment"], "1 USDC"))
        self.assertIn("Config: .ai/policy.yaml:1", str(error))
        self.assertIn(f"Hint: {error.hint}", str(error))

    async def test_names_are_dotted_or_underscored(self) -> None:
        self.declare_program("say_hello", "echo hello")
        self.declare_program("say_bye", "echo bye")
        self.declare_program("other", "echo alias", aliases=["say.bye"])
        provider = self.provider()
        self.assertEqual((await provider.call_tool("x402.query_balance")).network, "sandbox")
        self.assertEqual((await provider.call_tool("say.hello")).stdout, "hello\n")
        self.assertEqual((await provider.call_tool("say.bye")).stdout, "alias\n")
        error = await self.fails(bursar.ToolNotFoundError, provider.call_tool("x402_pya"))
        self.assertEqual((error.details.nearest[0], error.effect), ("x402_pay", "none"))

    async def test_arguments_that_are_not_json_never_leave(self) -> None:
        provider = self.provider()
        for amount in (Decimal("4.02"), float("nan"), "\ud800"):
            call = provider.call_tool("x402_pay", {"amount": amount})
            await self.fails(bursar.InvalidInputError, call)
        self.assertEqual(self.servers(), [])

    async def test_the_server_has_this_environment_and_the_given_one(self) -> None:
        os.environ |= {"FIRST": "inherited", "SECOND": "replaced"}
        config = {"command": "test", "args": ["${FIRST} ${SECOND}", "=", "inherited given"]}
        self.configure("tools/same.yaml", {"executor_id": "subprocess", "config": config})
        result = await self.provider(env={"SECOND": "given"}).call_tool("same")
        self.assertEqual(result.return_code, 0)
