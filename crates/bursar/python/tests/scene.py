"""A throwaway project on the sandbox, served by the `bursar` on PATH."""

import asyncio
import json
import os
import signal
import subprocess
import sys
import threading
from collections.abc import Awaitable, Callable
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, TypeVar
from unittest import IsolatedAsyncioTestCase, mock

from bursar import X402Error, X402Provider

VENDOR = "9WzDXwBbmkg8ZTbNMqUxvQRAyrZzDsGYdLVL9zYtAWWM"
# A script that runs for as long as its server does.
HANG = "while kill -0 $PPID; do sleep 0.1; done"
Kind = TypeVar("Kind", bound=X402Error)


class Scene(IsolatedAsyncioTestCase):
    def setUp(self) -> None:
        self.root = Path(self.enterContext(TemporaryDirectory()))
        (self.root / "project/.ai/tools").mkdir(parents=True)
        env = {
            "PATH": os.environ["PATH"],
            "HOME": str(self.root),
            "BURSAR_PROJECT": str(self.root / "project"),
            "BURSAR_STATE_DIR": str(self.root / "state"),
        }
        self.enterContext(mock.patch.dict(os.environ, env, clear=True))
        # The real server, behind a script that notes each process id.
        self.binary = self.root / "noted"
        self.binary.write_text('#!/bin/sh\necho $$ >> "$HOME/pids"\nexec bursar "$@"\n')
        self.binary.chmod(0o700)

    async def asyncSetUp(self) -> None:
        asyncio.get_running_loop().slow_callback_duration = 60

    def provider(self, **settings: Any) -> X402Provider:  # noqa: ANN401
        if "url" not in settings:
            settings.setdefault("binary", self.binary)
        provider = X402Provider(**settings)
        self.addAsyncCleanup(provider.aclose)
        return provider

    def configure(self, name: str, content: object) -> None:
        (self.root / "project/.ai" / name).write_text(json.dumps(content))

    def declare_program(self, name: str, script: str, **manifest: object) -> None:
        """A tool that adds a line to `runs`, and then runs `script`."""
        config = {"command": "sh", "args": ["-c", f'echo run >> "$HOME/runs"; {script}']}
        self.configure(
            f"tools/{name}.yaml", {"executor_id": "subprocess", "config": config, **manifest}
        )

    def site(self, handler: type[BaseHTTPRequestHandler]) -> str:
        """The origin of a new HTTP server on loopback."""
        site = self.enterContext(ThreadingHTTPServer(("127.0.0.1", 0), handler))
        threading.Thread(target=site.serve_forever, args=(0.05,)).start()
        self.addCleanup(site.shutdown)
        return f"http://127.0.0.1:{site.server_port}"

    def lines(self, name: str) -> list[str]:
        path = self.root / name
        return path.read_text().splitlines() if path.exists() else []

    def servers(self) -> list[int]:
        return [int(pid) for pid in self.lines("pids")]

    def kill_server(self) -> None:
        os.kill(self.servers()[-1], signal.SIGKILL)

    def run_script(self, script: str) -> subprocess.CompletedProcess[str]:
        head = f"import asyncio, bursar\np = bursar.X402Provider(binary={str(self.binary)!r})\n"
        command = [sys.executable, "-c", head + script]
        return subprocess.run(command, capture_output=True, text=True, timeout=90, check=True)

    async def fails(self, kind: type[Kind], call: Awaitable[object]) -> Kind:
        with self.assertRaises(kind) as caught:
            await call
        return caught.exception


def is_running(pid: int) -> bool:
    """An orphan that has ended may stay a zombie, where nothing reaps it."""
    ps = subprocess.run(["ps", "-o", "stat=", "-p", str(pid)], capture_output=True, check=False)
    return ps.stdout.strip()[:1] not in (b"", b"Z")


async def until(look: Callable[[], object]) -> None:
    async with asyncio.timeout(90):
        while not look():  # noqa: ASYNC110
            await asyncio.sleep(0.05)
