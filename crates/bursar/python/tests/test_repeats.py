"""What a lost answer means, and which calls are made again."""

import asyncio
import os
import signal
from collections.abc import Mapping
from http.server import BaseHTTPRequestHandler
from unittest import mock

from mcp import Client, ConnectionClosedError
from scene import HANG, VENDOR, Scene, until

import bursar
from bursar import Retry, X402Error, _risk

TERMS = {"amount": "1 USDC", "recipient": VENDOR, "allow_duplicate": True}
AT_ONCE = Retry(attempts=3, backoff=0)


class Repeats(Scene):
    async def test_the_built_in_table_agrees_with_the_server(self) -> None:
        tools = (await (await self.provider()._connector()()).list_tools()).tools
        listed = {it.name: _risk.of_listed(it, {"idempotency_key": "k"}) for it in tools}
        self.assertEqual(listed, _risk.BUILT_IN)

    async def test_only_a_safe_call_is_repeated_after_its_answer_is_lost(self) -> None:
        self.configure("tools/tip.yaml", {"executor_id": "x402_pay", "aliases": ["gratuity"]})
        self.configure("tools/reserve.yaml", {"executor_id": "x402_initialize_payment"})
        self.configure("tools/history.yaml", {"executor_id": "x402_list_payments"})
        self.declare_program("plain", "true")
        self.declare_program("harmless", "true", annotations={"idempotent": True})
        provider = self.provider(retry=AT_ONCE)
        real, sent = Client.call_tool, list[object]()

        async def lose_answer(client: Client, name: str, arguments: dict[str, object]) -> None:
            await real(client, name, arguments)
            sent.append(arguments)
            raise ConnectionClosedError(-32000, "lost")

        cases: list[tuple[str, Mapping[str, object], int, str]] = [
            ("x402.pay", {**TERMS, "idempotency_key": "a"}, 3, "unknown"),
            ("x402_initialize_payment", {**TERMS, "idempotency_key": "b"}, 3, "unknown"),
            ("x402.initialize_payment", TERMS, 1, "unknown"),
            ("x402_query_balance", {}, 3, "none"),
            ("tip", {**TERMS, "idempotency_key": "c"}, 3, "unknown"),
            ("gratuity", {**TERMS, "idempotency_key": "c"}, 1, "unknown"),
            ("reserve", TERMS, 1, "unknown"),
            ("history", {}, 3, "none"),
            ("plain", {}, 1, "unknown"),
            ("harmless", {}, 3, "unknown"),
        ]
        for name, arguments, times, effect in cases:
            sent.clear()
            with self.subTest(name), mock.patch.object(Client, "call_tool", lose_answer):
                error = await self.fails(bursar.NetworkError, provider.call_tool(name, arguments))
                self.assertEqual(sent, [arguments] * times)
                self.assertEqual((error.effect, error.retryable), (effect, times > 1))
        self.assertEqual((await provider.query_balance()).balances.USDC, "49998 USDC")
        self.assertEqual(len((await provider.list_payments()).payments), 5)

    async def test_a_free_request_that_changes_something_is_not_made_again(self) -> None:
        seen, kill_server = list[str](), self.kill_server

        class Free(BaseHTTPRequestHandler):
            def do_POST(self) -> None:
                seen.append(self.command)
                kill_server()

            do_GET = do_PATCH = do_POST

        self.configure("policy.yaml", {"limits": [], "hosts": {"allow": ["127.0.0.1"]}})
        self.configure("tools/shop.yaml", {"executor_id": "x402_fetch"})
        fixed = {"config": {"method": "POST"}}
        self.configure("tools/post.yaml", {"executor_id": "x402_fetch", **fixed})
        usual = {"parameters": [{"name": "method", "type": "string", "default": "POST"}]}
        self.configure("tools/usually.yaml", {"executor_id": "x402_fetch", **usual})
        provider = self.provider(retry=Retry(attempts=2, backoff=0))
        order = {"url": self.site(Free), "idempotency_key": "a"}
        cases: list[tuple[str, dict[str, str], list[str]]] = [
            ("x402_fetch", {"method": "post"}, ["POST"]),
            ("shop", {"method": "PATCH"}, ["PATCH"]),
            ("post", {}, ["POST"]),
            ("usually", {}, ["POST"]),
            ("x402_fetch", {}, ["GET", "GET"]),
        ]
        for name, more, requests in cases:
            seen.clear()
            error = await self.fails(bursar.NetworkError, provider.call_tool(name, order | more))
            self.assertEqual(seen, requests)
            self.assertEqual((error.effect, error.retryable), ("unknown", len(requests) > 1))

    async def test_a_later_refusal_does_not_clear_the_doubt_about_a_free_request(self) -> None:
        kill_server, seen = self.kill_server, list[str]()

        class Free(BaseHTTPRequestHandler):
            def do_DELETE(self) -> None:
                seen.append(self.command)
                if len(seen) == 1:
                    kill_server()
                else:
                    self.send_error(404)

        self.configure("policy.yaml", {"limits": [], "hosts": {"allow": ["127.0.0.1"]}})
        provider = self.provider(retry=AT_ONCE)
        call = provider.fetch(self.site(Free), idempotency_key="a", method="DELETE")
        self.assertEqual((await self.fails(bursar.UpstreamError, call)).effect, "unknown")

    async def test_arguments_that_cannot_be_sent_say_nothing_of_their_key(self) -> None:
        call = self.provider().call_tool("x402_pay", {"amount": {1}, "idempotency_key": "a"})
        self.assertEqual((await self.fails(bursar.InvalidInputError, call)).effect, "unknown")

    async def test_a_tool_is_judged_by_its_file_of_the_moment(self) -> None:
        self.declare_program("job", "true", annotations={"idempotent": True})
        provider = self.provider(retry=AT_ONCE)
        await provider.call_tool("job")
        self.declare_program("job", HANG)
        call = asyncio.create_task(provider.call_tool("job"))
        await until(lambda: len(self.lines("runs")) == 2)
        self.kill_server()
        error = await self.fails(bursar.NetworkError, call)
        self.assertEqual((error.effect, len(self.lines("runs"))), ("unknown", 2))

    async def test_doubt_outlasts_a_later_attempt_that_did_not_run(self) -> None:
        self.declare_program("job", HANG, annotations={"idempotent": True})
        call = asyncio.create_task(self.provider(retry=AT_ONCE).call_tool("job"))
        await until(lambda: self.lines("runs"))
        self.binary.unlink()
        self.kill_server()
        error = await self.fails(bursar.ConfigValidationError, call)
        self.assertEqual((error.effect, error.details.sent), ("unknown", True))

    async def test_a_tool_that_stops_being_safe_between_attempts_is_not_repeated(self) -> None:
        self.declare_program("job", HANG, annotations={"idempotent": True})
        call = asyncio.create_task(self.provider(retry=AT_ONCE).call_tool("job"))
        await until(lambda: self.lines("runs"))
        self.declare_program("job", "true")
        self.kill_server()
        error = await self.fails(X402Error, call)
        self.assertEqual((error.effect, error.retryable), ("unknown", False))
        self.assertEqual(self.lines("runs"), ["run"])

    async def test_a_payment_is_carried_on_by_the_next_server(self) -> None:
        provider = self.provider(retry=AT_ONCE)
        await provider.query_balance()
        self.kill_server()
        payment = await provider.pay("1 USDC", VENDOR, idempotency_key="a")
        self.assertTrue((await provider.wait(payment.session_id)).paid)
        self.assertEqual(len(self.servers()), 2)

    async def test_a_timeout_leaves_a_payment_unknown_and_its_key_pays_once(self) -> None:
        provider = self.provider()
        await provider.query_balance()
        order = {**TERMS, "idempotency_key": "a"}
        os.kill(self.servers()[0], signal.SIGSTOP)
        try:
            paying = await self.fails(X402Error, provider.call_tool("x402_pay", order, timeout=0.2))
            reading = provider.call_tool("x402_list_payments", timeout=0.2)
            self.assertEqual((await self.fails(bursar.X402TimeoutError, reading)).effect, "none")
        finally:
            os.kill(self.servers()[0], signal.SIGCONT)
        self.assertEqual((paying.code, paying.effect), ("TIMEOUT", "unknown"))
        await provider.wait((await provider.call_tool("x402_pay", order)).session_id)
        self.assertEqual((await provider.query_balance()).balances.USDC, "49999 USDC")

    async def test_retry_after_is_honoured_or_else_the_error_is_raised(self) -> None:
        self.configure("policy.yaml", {"limits": [], "rate_limits": {"tool_calls": "1/hour"}})
        patient = self.provider(retry=Retry(attempts=2, backoff=0, max_backoff=7200))
        hasty = self.provider(retry=AT_ONCE)
        for provider, pauses in ((patient, 1), (hasty, 0)):
            await provider.list_payments()
            with mock.patch("bursar._call.asyncio", wraps=asyncio) as clock:
                clock.sleep = mock.AsyncMock()
                error = await self.fails(bursar.RateLimitExceededError, provider.list_payments())
            self.assertEqual(clock.sleep.await_count, pauses)
            for pause in clock.sleep.await_args_list:
                self.assertGreaterEqual(pause.args[0], error.details.retry_after)

    async def test_an_expired_payment_is_not_opened_again_unasked(self) -> None:
        self.configure("policy.yaml", {"limits": [{"max": "5 USDC"}], "session_ttl": "1s"})
        provider = self.provider(retry=AT_ONCE)
        await provider.initialize_payment("1 USDC", VENDOR, idempotency_key="a")
        await asyncio.sleep(1.1)
        call = provider.pay("1 USDC", VENDOR, idempotency_key="a")
        await self.fails(bursar.SessionExpiredError, call)
