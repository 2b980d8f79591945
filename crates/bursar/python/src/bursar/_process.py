"""MCP on the stdin and stdout of a server's process.

The SDK's own transport kills a server four seconds after closing its stdin. That would lose the
response to a purchase that is already paid.
"""

import sys
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress

import anyio
from anyio.abc import ByteReceiveStream, ByteSendStream, Process
from anyio.streams.buffered import BufferedByteReceiveStream
from anyio.streams.memory import MemoryObjectReceiveStream, MemoryObjectSendStream
from mcp.shared.message import SessionMessage
from mcp.types import jsonrpc_message_adapter

from bursar._connection import Streams

# A signal then cancels the calls that do not spend.
_SECONDS_TO_SIGNAL = 2
# The server gives its calls 30 s.
_SECONDS_TO_KILL = 35
_CLOSED = (anyio.BrokenResourceError, anyio.ClosedResourceError, OSError)


@asynccontextmanager
async def streams(
    process: Process, on_end: Callable[[], Awaitable[None]]
) -> AsyncIterator[Streams]:
    """Calls `on_end` if the process closes its stdout, and stops it on leaving."""
    heard, read = anyio.create_memory_object_stream[SessionMessage | Exception]()
    write, said = anyio.create_memory_object_stream[SessionMessage]()
    stdin, stdout = process.stdin, process.stdout
    assert stdin and stdout

    async def listen() -> None:
        with suppress(*_CLOSED):
            await _read(stdout, heard)
            await on_end()

    try:
        with heard, read, write, said:
            async with anyio.create_task_group() as tasks:
                tasks.start_soon(listen)
                tasks.start_soon(_write, said, stdin)
                yield read, write
                tasks.cancel_scope.cancel()
    finally:
        with anyio.CancelScope(shield=True):
            await _stop(process, stdin, stdout)


async def _read(
    stdout: ByteReceiveStream, heard: MemoryObjectSendStream[SessionMessage | Exception]
) -> None:
    lines = BufferedByteReceiveStream(stdout)
    with suppress(anyio.IncompleteRead):
        while True:
            line = await lines.receive_until(b"\n", sys.maxsize)
            try:
                await heard.send(SessionMessage(jsonrpc_message_adapter.validate_json(line)))
            except ValueError as error:
                await heard.send(error)


async def _write(said: MemoryObjectReceiveStream[SessionMessage], stdin: ByteSendStream) -> None:
    async for it in said:
        line = it.message.model_dump_json(by_alias=True, exclude_unset=True)
        # The reader finds out that the server has gone.
        with suppress(*_CLOSED):
            await stdin.send(f"{line}\n".encode())


async def _stop(process: Process, stdin: ByteSendStream, stdout: ByteReceiveStream) -> None:
    async def ends_within(seconds: float) -> bool:
        with anyio.move_on_after(seconds) as wait:
            # A server whose answers nobody reads could not finish.
            with suppress(*_CLOSED):
                async for _ in stdout:
                    pass
            await process.wait()
        return not wait.cancelled_caught

    with suppress(*_CLOSED):
        await stdin.aclose()
    with suppress(ProcessLookupError):
        # On Windows that signal kills.
        if not await ends_within(_SECONDS_TO_SIGNAL) and sys.platform != "win32":
            process.terminate()
        if not await ends_within(_SECONDS_TO_KILL):
            process.kill()
    await process.aclose()
