"""The client that programs hold."""

import asyncio
import os
import shutil
import sysconfig
import weakref
from collections.abc import Awaitable, Callable, Mapping
from typing import Self, Unpack

from mcp import Client

from bursar import _failures, _pages, _risk, _wait
from bursar._budget import Budget
from bursar._call import Call
from bursar._child import Child
from bursar._connection import Connection, Server
from bursar._remote import Remote
from bursar._result import Result
from bursar._retry import Retry
from bursar._tools import BudgetOptions, PaymentTools

StrPath = str | os.PathLike[str]
_ONCE = Retry(attempts=1)


class X402Provider(PaymentTools):
    """Calls Bursar's tools, and raises `X402Error` when one fails.

    It connects on first use, and again after the connection is lost or closed. Any task may call
    or close it, on one event loop at a time.

    Args:
        network, wallet_path, project: The flags of the `bursar serve` that is started. One that is
            left out comes from its `BURSAR_*` variable or from `.ai/bursar.yaml`.
        debug: Copies that server's log to stderr.
        env: Variables for that server, on top of this process's own.
        binary: The program to start, if it is not the wheel's own, or else `bursar` on PATH.
        url, token: A `bursar serve --http` to connect to instead, and a bearer token for it.
        retry: Repeats the calls that are safe to repeat. Without it, none is repeated.
        timeout: The seconds that one attempt may take. The default outlasts every payment tool.
    """

    def __init__(
        self,
        *,
        network: str | None = None,
        wallet_path: StrPath | None = None,
        project: StrPath | None = None,
        debug: bool = False,
        env: Mapping[str, StrPath] | None = None,
        binary: StrPath | None = None,
        url: str | None = None,
        token: str | None = None,
        retry: Retry | None = None,
        timeout: float = 330.0,
    ) -> None:
        settings = {"network": network, "wallet": wallet_path, "project": project}
        flags = [f"--{flag}={os.fspath(it)}" for flag, it in settings.items() if it is not None]
        self._server: Server
        if url is None:
            if token is not None:
                raise ValueError("`token` needs a `url`.")
            variables = {name: os.fspath(it) for name, it in (env or {}).items()}
            # A wheel puts the program beside Python's scripts, which need not be on PATH.
            ours = shutil.which("bursar", path=sysconfig.get_path("scripts"))
            program = os.fspath(binary or ours or "bursar")
            self._server = Child(program, flags, variables, debug=debug)
        elif flags or env or binary:
            # Ignoring `network="devnet"` could spend real money.
            raise ValueError("A server at `url` has its own network, wallet, project and settings.")
        else:
            self._server = Remote(url, token)
        self._retry = retry or _ONCE
        self._timeout = timeout
        self._connection: Connection | None = None
        self._finalizer: Callable[[], object] | None = None
        self._closings = 0

    async def call_tool(
        self, name: str, params: Mapping[str, object] | None = None, *, timeout: float | None = None
    ) -> Result:
        """Calls any tool, by a dotted or underscored name. `timeout` replaces the provider's."""
        connect, limit = self._connector(), self._timeout if timeout is None else timeout

        async def call(tool: str, arguments: Mapping[str, object]) -> Result:
            return await Call(self._server, connect, tool, arguments).run(self._retry, limit)

        return await _pages.read_on(await call(name, params or {}), call)

    def budget(self, most: str, **more: Unpack[BudgetOptions]) -> Budget:
        """A budget of `most`, such as `"2 USDC"`, for the calls of one `async with` block."""
        return Budget(self, self._takes_budget, most, more)

    async def _takes_budget(self, name: str) -> bool:
        underscored = name.replace(".", "_")
        if underscored in _risk.BUILT_IN:
            return underscored in _risk.TAKE_BUDGET
        tools = await Call(self._server, self._connector(), name, {}).listed(self._timeout)
        return _risk.may_pay(tools.get(name) or tools.get(underscored))

    async def wait(
        self, session_id: str, *, timeout: float | None = None, interval: float = 1.0
    ) -> Result:
        """Follows a payment to its end, through any outage. `paid` says how it ended.

        It only reads: it authorizes nothing, and running out of time stops nothing.
        """
        about = {"session_id": session_id}
        call = Call(self._server, self._connector(), "x402_verify_settlement", about)
        try:
            async with asyncio.timeout(timeout):
                return await _wait.until_final(lambda: call.run(_ONCE, self._timeout), interval)
        except TimeoutError:
            raise _wait.timed_out(session_id, timeout or 0) from None

    async def aclose(self) -> None:
        """Disconnects, and stops a server that the provider started. Calls in flight fail.

        That server first finishes the payments and purchases under way, for up to 30 s.
        """
        self._closings += 1
        connection, self._connection = self._connection, None
        if connection:
            await connection.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()

    def __repr__(self) -> str:
        return f"<X402Provider {self._server}>"

    def _connector(self) -> Callable[[], Awaitable[Client]]:
        """Connects for one call, which must not bring the server back after `aclose`."""
        closings = self._closings

        async def connect() -> Client:
            if self._closings != closings:
                message = "The provider was closed during the call"
                raise _failures.failure("NETWORK_ERROR", message, sent=False, error_type="reset")
            return await self._connect()

        return connect

    async def _connect(self) -> Client:
        # Nothing is awaited before the connection is stored, so parallel calls share one.
        if self._connection is None or not self._connection.is_usable:
            if self._finalizer:
                self._finalizer()
            self._connection = Connection(self._server)
            self._finalizer = weakref.finalize(self, self._connection.abandon)
        return await self._connection.client()
