"""A server that is reached over HTTP."""

import asyncio
import pickle
import re
import subprocess
import threading
import traceback
from http.server import BaseHTTPRequestHandler, HTTPServer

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

        proxy = self.enterContext(HTTPServer(("127.0.0.1", 0), Busy))
        threading.Thread(target=proxy.serve_forever, args=(0.05,)).start()
        self.addCleanup(proxy.shutdown)
        call = self.provider(url=f"http://127.0.0.1:{proxy.server_port}/mcp").query_balance()
        error = await self.fails(bursar.RateLimitExceededError, call)
        self.assertEqual((error.retry_after, error.retryable), (7, True))

    def test_settings_that_cannot_hold_are_refused(self) -> None:
        url = "http://127.0.0.1/mcp"
        self.assertRaises(ValueError, X402Provider, url=url, network="devnet")
        self.assertRaises(ValueError, X402Provider, url=url, token="two\nlines")
        self.assertRaises(ValueError, X402Provider, url="127.0.0.1:8402")
        self.assertRaises(ValueError, X402Provider, token="alone")
