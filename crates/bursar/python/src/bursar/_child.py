"""A `bursar serve` of the provider's own, on stdio."""

import os
import re
import sys
import threading
from collections import deque
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import asynccontextmanager, suppress

import anyio

from bursar import _failures, _process
from bursar._connection import Streams
from bursar._error import X402Error

_QUOTED_SOURCE = re.compile(r"\s*\d*\s*\|")
_LOGGED_CODE = re.compile(r'not serving: .*\bcode(?:=|":")([A-Z_]+)')
_ROUTINE = re.compile(r'^\S+ +(?:TRACE|DEBUG|INFO|WARN) |"level":"(?:TRACE|DEBUG|INFO|WARN)"')


class Child:
    def __init__(
        self, binary: str, flags: list[str], env: Mapping[str, str], *, debug: bool
    ) -> None:
        self._binary, self._flags, self._debug = binary, flags, debug
        # A server that is started again must find the same project, ledger and agent.
        self._cwd = os.getcwd()
        level = {"BURSAR_LOG_LEVEL": "debug"} if debug else {}
        self._env = {**level, **os.environ, **env}

    def __str__(self) -> str:
        # People pass the key itself where its path belongs.
        shown = [flag for flag in self._flags if not flag.startswith("--wallet=")]
        return " ".join([self._binary, "serve", *shown])

    @asynccontextmanager
    async def open(self, on_end: Callable[[X402Error], None]) -> AsyncIterator[Streams]:
        log = _Log(echo=self._debug)
        try:
            with log.pipe:
                process = await anyio.open_process(
                    [self._binary, "serve", *self._flags],
                    env=self._env,
                    cwd=self._cwd,
                    stderr=log.pipe,
                    # Ctrl-C is for the program, which then closes the provider.
                    start_new_session=True,
                )
        except (OSError, ValueError) as error:
            raise self._cannot_run(error) from None

        # An idle provider hears of it too, so its next call starts another server.
        async def ended() -> None:
            on_end(await log.last_words())

        async with _process.streams(process, ended) as streams:
            yield streams

    def explain(self, error: BaseException) -> X402Error:
        return _failures.from_sdk(error)

    def _cannot_run(self, error: OSError | ValueError) -> X402Error:
        return _failures.failure(
            "CONFIG_VALIDATION_ERROR",
            f"Cannot run `{self._binary}`: {error}",
            sent=False,
            hint="Install Bursar so that it is on PATH, or give its path as `binary=`.",
        )


class _Log:
    """Drains the server's stderr, on a thread so that a busy event loop never stalls the server."""

    def __init__(self, *, echo: bool) -> None:
        read, write = os.pipe()
        self.pipe = os.fdopen(write, "w")
        self._complaints: deque[str] = deque(maxlen=20)
        self._thread = threading.Thread(target=self._drain, args=(read, echo), daemon=True)
        self._thread.start()

    def _drain(self, descriptor: int, echo: bool) -> None:
        with open(descriptor, encoding="utf-8", errors="replace") as lines:
            for line in lines:
                if echo:
                    with suppress(OSError, ValueError):
                        print(line, end="", file=sys.stderr)
                # A quoted line of a file, like the rest of a URL, may hold a secret.
                if line.strip() and not (_ROUTINE.search(line) or _QUOTED_SOURCE.match(line)):
                    self._complaints.append(_failures.without_url_secrets(line.strip()))

    async def last_words(self) -> X402Error:
        """Why a server that has closed its stdout did not start, supposing that it did not."""
        await anyio.to_thread.run_sync(self._thread.join, 2)
        lines = list(self._complaints)
        if not lines:
            return _failures.disconnected("The server ended as it started", "reset", sent=False)
        stderr = "\n".join(lines)
        logged = _LOGGED_CODE.search(stderr)
        return _failures.failure(
            logged[1] if logged else "CONFIG_VALIDATION_ERROR",
            f"The server did not start: {lines[0].removeprefix('error: ')}",
            sent=False,
            hint="Read details.stderr, or run `bursar check` and `bursar doctor`.",
            stderr=stderr,
        )
