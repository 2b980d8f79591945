"""A server that is reached over HTTP."""

import asyncio
import pickle
import re
import subprocess
import traceback
from contextlib import suppress
from http.server import BaseHTTPRequestHandler

import httpx2
from scene import HANG, VENDOR, Scene, until

import bursar
from bursar import X402Provider


class Remote(Scene):
    def operate(self, *words: str) -> str:
        return subprocess.run(["bursar", *words], capture_output=True, check=True).stdout.decode()

    def start(self) -> subprocess.Popen[bytes]:
        command = ["bursar", "serve", "--http=127.0.0.1:0", f"--log-file={self.root}/log"]
        server = self.enterContext(subprocess.Popen(command))
        self.addCleanup(server.kill)
        return server

    async def url(self) -> str:
        def found() -> list[str]:
            return re.findall(r"http://\S+/mcp", " ".join(self.lines("log")))

        await until(found)
        return found()[0]

    async def test_a_sub_agent_pays_only_under_the_budget_of_its_token(self) -> None:
        token = self.operate("token", "issue", "--agent=ana")
        self.start()
        url = await self.url()
        async with self.provider(url=url, token=token).budget("1 USDC") as task:
            helper = self.provider(url=url, token=await task.token())
            await helper.pay("1 USDC", VENDOR, idempotency_key="a")
            more = helper.pay("0.1 USDC", VENDOR, idempotency_key="b")
            await self.fails(bursar.PolicyViolationError, more)
        await self.fails(bursar.PermissionDeniedError, helper.query_balance())

    async def test_pays_until_the_token_is_revoked_and_the_server_is_gone(self) -> None:
        token = self.operate("token", "issue", "--agent=ana")
        server, url = self.start(), await self.url()
        provider = self.provider(url=url, token=token)
        calls = [provider.pay("1 USDC", VENDOR, idempotency_key="a") for _ in range(5)]
        self.assertEqual(len({it.session_id for it in await asyncio.gather(*calls)}), 1)
        await self.fails(bursar.ToolNotFoundError, provider.call_tool("no.such"))
        lost = self.provider(url=url.removesuffix("mcp"), token=token)
        self.assertIn("/mcp", (await self.fails(bursar.UpstreamError, lost.query_balance())).hint)

        self.operate("token", "revoke", "--agent=ana")
        for client in (provider, self.provider(url=f"{url}?key=s3cret", token=token)):
            error = await self.fails(bursar.PermissionDeniedError, client.query_balance())
            self.assertEqual((error.details.status_code, error.retryable), (401, False))
            self.assertIn("revoked", error.message)
            shown = f"{client!r} {traceback.format_exception(error)} {pickle.dumps(error)!r}"
            self.assertNotIn(token.strip(), shown)
            self.assertNotIn("s3cret", shown)

        server.kill()
        server.wait()
        unsent = await self.fails(bursar.NetworkError, provider.initialize_payment("1 SOL", VENDOR))
        self.assertEqual((unsent.effect, unsent.retryable), ("none", True))
        # This key did pay, and nobody can be asked.
        repeat = provider.pay("1 USDC", VENDOR, idempotency_key="a")
        self.assertEqual((await self.fails(bursar.NetworkError, repeat)).effect, "unknown")

    async def test_a_connection_cut_in_a_call_leaves_it_unknown(self) -> None:
        self.declare_program("job", HANG)
        token = self.operate("token", "issue", "--agent=ana")
        server, url = self.start(), await self.url()
        call = asyncio.create_task(self.provider(url=url, token=token).call_tool("job"))
        await until(lambda: self.lines("runs"))
        server.kill()
        error = await self.fails(bursar.NetworkError, call)
        self.assertEqual((error.effect, error.retryable), ("unknown", False))

    async def test_a_proxys_refusal_keeps_its_status_and_advice(self) -> None:
        class Busy(BaseHTTPRequestHandler):
            def do_POST(self) -> None:
                self.rfile.read(int(self.headers["content-length"]))
                self.wfile.write(b"HTTP/1.0 429 Busy\r\nRetry-After: 7\r\n\r\n<html>")

        call = self.provider(url=f"{self.site(Busy)}/mcp").query_balance()
        error = await self.fails(bursar.RateLimitExceededError, call)
        self.assertEqual((error.retry_after, error.retryable), (7, True))

    async def test_only_bursars_own_refusal_shows_that_a_call_did_not_run(self) -> None:
        self.declare_program("job", "true")
        token = self.operate("token", "issue", "--agent=ana")
        self.start()
        url, status, mark = await self.url(), 0, dict[str, bool]()

        class Gateway(BaseHTTPRequestHandler):
            def do_POST(self) -> None:
                body = self.rfile.read(int(self.headers["content-length"]))
                headers = {name: it for name, it in self.headers.items() if name != "Host"}
                is_call = b"tools/call" in body
                if not (is_call and mark):
                    answer = httpx2.post(url, content=body, headers=headers, trust_env=False)
                if is_call:
                    refusal = {"error": {"message": "Upstream reset", "data": mark}}
                    answer = httpx2.Response(status, json=refusal)
                self.send_response(answer.status_code)
                self.send_header("content-type", answer.headers.get("content-type", ""))
                self.end_headers()
                self.wfile.write(answer.content)

        retry = bursar.Retry(attempts=3, backoff=0)
        provider = self.provider(url=f"{self.site(Gateway)}/mcp", token=token, retry=retry)
        for runs, answered in enumerate((503, 408, 499), start=1):
            status = answered
            error = await self.fails(bursar.UpstreamError, provider.call_tool("job"))
            self.assertEqual((error.effect, error.retryable), ("unknown", False))
            self.assertEqual(len(self.lines("runs")), runs)
        status, mark = 503, {"ran": False}
        error = await self.fails(bursar.UpstreamError, provider.call_tool("job"))
        self.assertEqual((error.effect, error.retryable), ("none", True))

    async def test_a_redirect_shows_only_an_origin_and_tls_is_named(self) -> None:
        class Moved(BaseHTTPRequestHandler):
            def handle(self) -> None:
                self.request.recv(65536)
                place = "Location: http://127.0.0.1:1/s3cret/mcp\r\nContent-Length: 0"
                self.wfile.write(f"HTTP/1.0 308 Moved\r\n{place}\r\n\r\n".encode())
                with suppress(OSError):
                    self.rfile.read()

        url = f"{self.site(Moved)}/s3cret/mcp"
        error = await self.fails(bursar.X402Error, self.provider(url=url).query_balance())
        self.assertIn("127.0.0.1:1", error.message)
        self.assertNotIn("s3cret", str(error.to_dict()))
        call = self.provider(url=url.replace("http", "https")).query_balance()
        self.assertEqual((await self.fails(bursar.NetworkError, call)).details.error_type, "tls")

    def test_settings_that_cannot_hold_are_refused(self) -> None:
        url = "http://127.0.0.1/mcp"
        self.assertRaises(ValueError, X402Provider, url=url, network="devnet")
        self.assertRaises(ValueError, X402Provider, url=url, token="two\nlines")
        self.assertRaises(ValueError, X402Provider, url="127.0.0.1:8402")
        self.assertRaises(ValueError, X402Provider, token="alone")
