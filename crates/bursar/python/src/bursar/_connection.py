"""One connection to a server, from its handshake to its end."""

import asyncio
import math
from collections.abc import Callable
from contextlib import AbstractAsyncContextManager, suppress
from copy import deepcopy
from typing import Any, Protocol

import anyio
from mcp import Client

from bursar import _failures
from bursar._error import X402Error

# The SDK does not export the types of a transport's two streams.
Streams = tuple[Any, Any]

_HANDSHAKE_SECONDS = 60


class Server(Protocol):
    def open(self, on_end: Callable[[X402Error], None]) -> AbstractAsyncContextManager[Streams]:
        """An MCP transport. It calls `on_end` if the server goes away for good."""

    def explain(self, error: BaseException) -> X402Error:
        """What an exception of the SDK means on this transport."""


class Connection:
    """The SDK's task groups must be left by the task that entered them, and cancel that task when
    they fail. So a task of the connection's own holds them, and callers only borrow the client.
    """

    def __init__(self, server: Server) -> None:
        self._client: Client | None = None
        self._failure: X402Error | None = None
        self._decided = asyncio.Event()
        self._scope = anyio.CancelScope(deadline=anyio.current_time() + _HANDSHAKE_SECONDS)
        self._task = asyncio.create_task(self._hold(server), name="bursar connection")
        self._task.add_done_callback(lambda _: self._decided.set())

    @property
    def is_usable(self) -> bool:
        return self._is_on_this_loop and not (self._failure or self._task.done())

    @property
    def _is_on_this_loop(self) -> bool:
        return self._task.get_loop() is asyncio.get_running_loop()

    async def client(self) -> Client:
        await self._decided.wait()
        if self._client is None or self._failure:
            # Each waiting call settles the effect of its own copy.
            raise deepcopy(self._failure or _closed())
        return self._client

    def abandon(self) -> None:
        """Begins to close. Any thread may call it, also once the event loop is closed."""
        with suppress(RuntimeError):
            self._task.get_loop().call_soon_threadsafe(self._end, _closed())

    async def close(self) -> None:
        self.abandon()
        if self._is_on_this_loop:
            # Unlike awaiting the task, this does not pass a cancellation on to its clean-up.
            await asyncio.wait([self._task])

    def _end(self, why: X402Error) -> None:
        self._failure = self._failure or why
        self._scope.cancel()

    async def _hold(self, server: Server) -> None:
        def on_end(why_it_did_not_start: X402Error) -> None:
            self._end(_closed() if self._client else why_it_did_not_start)

        try:
            with self._scope:
                transport = server.open(on_end)
                async with Client(transport, cache=None, validate_tool_results=False) as client:
                    self._scope.deadline = math.inf
                    self._client = client
                    self._decided.set()
                    await anyio.sleep_forever()
            self._end(_failures.timed_out(_HANDSHAKE_SECONDS, sent=False))
        except Exception as error:  # noqa: BLE001
            first: BaseException = error
            while isinstance(first, BaseExceptionGroup):
                first = first.exceptions[0]
            self._end(first if isinstance(first, X402Error) else server.explain(first))


def _closed() -> X402Error:
    return _failures.disconnected("The connection to the server was closed", "reset", sent=False)
