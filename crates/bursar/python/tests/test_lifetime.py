"""Starting, losing and stopping a server of the provider's own."""

import asyncio
import base64
import gc
import io
import json
import os
import time
from contextlib import redirect_stderr
from http.server import BaseHTTPRequestHandler

from scene import HANG, VENDOR, Scene, is_running, until

import bursar
from bursar import X402Provider

SPONSOR = "2wKupLR9q6wXYppw8Gr2NvWxKBUqm4PPJKkQfoxHDBg4"
OFFER = {
    "scheme": "exact",
    "network": "solana:EtWTRABZaYq6iMfeYKouRu166VU2xqa1",
    "amount": "10000",
    "asset": "4zMMC9srt5Ri5X14GAgXhaHii3GnPAEERYPJgZJDncDU",
    "payTo": VENDOR,
    "maxTimeoutSeconds": 60,
    "extra": {"feePayer": SPONSOR},
}


class Lifetime(Scene):
    async def test_tasks_share_one_server_and_any_may_close_it(self) -> None:
        provider = self.provider()
        impatient = asyncio.create_task(provider.query_balance())
        others = asyncio.gather(*(provider.list_payments() for _ in range(20)))
        await asyncio.sleep(0)
        impatient.cancel()
        await others
        [server] = self.servers()
        await asyncio.create_task(provider.aclose())
        self.assertFalse(is_running(server))

    async def test_the_next_call_replaces_a_server_that_died_idle(self) -> None:
        provider = self.provider()
        await provider.list_payments()
        self.kill_server()
        await until(lambda: not (provider._connection and provider._connection.is_usable))
        await provider.list_payments()
        self.assertEqual(len(self.servers()), 2)

    async def test_closing_ends_the_calls_in_flight(self) -> None:
        self.declare_program("slow", HANG)
        provider = self.provider()
        starting = asyncio.create_task(provider.call_tool("slow"))
        await asyncio.sleep(0)
        await provider.aclose()
        self.assertEqual((await self.fails(bursar.NetworkError, starting)).effect, "none")

        running = asyncio.create_task(provider.call_tool("slow"))
        await until(lambda: self.lines("runs"))
        await provider.aclose()
        self.assertEqual((await self.fails(bursar.NetworkError, running)).effect, "unknown")
        self.assertFalse(any(map(is_running, self.servers())))

    async def test_closing_ends_a_tools_program(self) -> None:
        self.declare_program("slow", 'echo $$ > "$HOME/program"; exec sleep 600')
        provider = self.provider()
        running = asyncio.create_task(provider.call_tool("slow"))
        await until(lambda: self.lines("program"))
        await provider.aclose()
        await self.fails(bursar.NetworkError, running)
        await until(lambda: not is_running(int(self.lines("program")[0])))

    async def test_closing_keeps_a_purchase_from_a_slow_seller(self) -> None:
        payments = list[str]()

        class Seller(BaseHTTPRequestHandler):
            def do_GET(self) -> None:
                if payment := self.headers["payment-signature"]:
                    payments.append(payment)
                    time.sleep(6)
                self.send_response(200 if payment else 402)
                self.send_header("payment-required", base64.b64encode(challenge.encode()).decode())
                self.end_headers()
                self.wfile.write(b"goods")

        url = self.site(Seller)
        challenge = json.dumps({"x402Version": 2, "resource": {"url": url}, "accepts": [OFFER]})
        limits = [{"max": "1 USDC"}, {"max": "1 SOL"}]
        self.configure("policy.yaml", {"limits": limits, "hosts": {"allow": ["127.0.0.1"]}})
        provider = self.provider()
        await provider.pay("1 USDC", VENDOR, idempotency_key="opens the seller's account")
        await provider.pay("1 SOL", SPONSOR, idempotency_key="funds its sponsor")
        buying = asyncio.create_task(provider.fetch(url, idempotency_key="a"))
        await until(lambda: payments)
        await provider.aclose()
        await self.fails(bursar.NetworkError, buying)
        self.assertEqual((await provider.fetch(url, idempotency_key="a")).body, "goods")
        self.assertEqual(len(payments), 1)

    async def test_a_server_that_is_started_again_is_the_same_agent(self) -> None:
        provider = self.provider()
        await provider.pay("1 USDC", VENDOR, idempotency_key="a")
        await provider.aclose()
        os.environ["BURSAR_AGENT"] = "another"
        self.assertTrue((await provider.pay("1 USDC", VENDOR, idempotency_key="a")).replayed)

    async def test_neither_a_retry_nor_a_wait_starts_a_server_after_closing(self) -> None:
        self.declare_program("slow", HANG, annotations={"idempotent": True})
        provider = self.provider(retry=bursar.Retry(backoff=0))
        session = await provider.initialize_payment("1 USDC", VENDOR)
        calls = [provider.wait(session.session_id, interval=0.05), provider.call_tool("slow")]
        errors = asyncio.gather(*(self.fails(bursar.NetworkError, call) for call in calls))
        await until(lambda: self.lines("runs"))
        await provider.aclose()
        self.assertEqual([error.effect for error in await errors], ["unknown"] * 2)
        self.assertEqual(len(self.servers()), 1)

    async def test_a_provider_that_is_dropped_stops_its_server(self) -> None:
        await X402Provider(binary=self.binary).list_payments()
        gc.collect()
        await until(lambda: not is_running(self.servers()[0]))

    async def test_a_program_that_never_closes_exits_and_leaves_no_server(self) -> None:
        ended = self.run_script(
            "asyncio.run(p.list_payments())\n"
            "asyncio.run(p.list_payments())\n"
            "asyncio.new_event_loop().run_until_complete(p.list_payments())\n"
        )
        self.assertEqual((ended.stderr, len(self.servers())), ("", 3))
        await until(lambda: not any(map(is_running, self.servers())))

    async def test_only_debug_shows_the_log(self) -> None:
        for debug in (False, True):
            with redirect_stderr(io.StringIO()) as shown:
                async with self.provider(debug=debug) as provider:
                    await provider.list_payments()
            self.assertEqual("serving MCP on stdio" in shown.getvalue(), debug)

    async def test_a_server_that_cannot_start_says_why(self) -> None:
        cases: dict[str, dict[str, object]] = {
            "No such file": {"binary": self.root / "missing"},
            "must be `sandbox`": {"network": "moonnet"},
            "no such folder": {"project": self.root / "missing"},
        }
        for why, settings in cases.items():
            call = self.provider(**settings).query_balance()
            error = await self.fails(bursar.ConfigValidationError, call)
            self.assertIn(why, error.message)
            self.assertEqual((error.effect, error.retryable), ("none", False))

    async def test_a_variable_may_be_a_path(self) -> None:
        await self.provider(env={"BURSAR_STATE_DIR": self.root / "other"}).query_balance()
        self.assertTrue((self.root / "other/sandboxes").is_dir())

    async def test_a_key_that_is_given_in_place_of_its_path_is_never_shown(self) -> None:
        key = str(list(range(100, 164)))
        env = {"BURSAR_RPC_URL": "http://127.0.0.1:1"}
        provider = self.provider(network="localnet", wallet_path=key, env=env)
        error = await self.fails(bursar.InvalidWalletError, provider.query_balance())
        self.assertNotIn(key[1:30], f"{error.to_dict()} {provider!r}")

    async def test_a_broken_file_is_named_without_its_secrets_and_can_be_mended(self) -> None:
        url = "http://127.0.0.1:1/s3cret"
        self.configure("bursar.yaml", {"rpc": [{"name": "a", "url": url, "tiemout": 1}]})
        provider = self.provider(env={"RPC_URL": url})
        error = await self.fails(bursar.ConfigValidationError, provider.query_balance())
        self.assertIn("tiemout", error.message)
        self.assertIn(".ai/bursar.yaml:1", error.details.stderr)
        self.assertNotIn("s3cret", f"{error} {error!r} {error.to_dict()} {provider!r}")
        self.configure("bursar.yaml", {})
        await provider.list_payments()
