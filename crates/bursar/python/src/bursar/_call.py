"""One call of a tool, over all its attempts."""

import asyncio
import json
from collections.abc import Awaitable, Callable, Mapping
from typing import Any, TypeVar

from mcp import Client, Tool

from bursar import _failures, _retry, _risk
from bursar._connection import Server
from bursar._error import X402Error
from bursar._result import Result
from bursar._retry import Retry
from bursar._risk import Risk
from bursar.errors import ApprovalTimeoutError, SessionExpiredError, ToolNotFoundError

_T = TypeVar("_T")

# These are retryable in that a new session may be opened, which is for the caller to decide.
_ENDINGS = (ApprovalTimeoutError, SessionExpiredError)
_FIND_OUT = "The call may have run. Find out before you repeat it."
_PAYS_ONCE = "The same key cannot pay twice, but if the request was free, a repeat makes it again."


class Call:
    def __init__(
        self,
        server: Server,
        connect: Callable[[], Awaitable[Client]],
        name: str,
        arguments: Mapping[str, object],
    ) -> None:
        self._server, self._connect = server, connect
        underscored = name.replace(".", "_")
        self._name = underscored if underscored in _risk.BUILT_IN else name
        self._arguments: dict[str, Any] = dict(arguments)
        self._risk = _risk.of_built_in(self._name, self._arguments) or Risk.EACH_TIME
        # Whether this attempt's request left, and the last error of one that may have acted.
        self._sent = False
        self._doubt: X402Error | None = None
        try:
            self._arguments = _snapshot(self._arguments)
        except X402Error as error:
            raise self._settled(error) from None

    async def run(self, retry: Retry, timeout: float) -> Result:
        pauses = _retry.pauses(retry)
        while True:
            try:
                return await self._attempt(timeout)
            except X402Error as error:
                self._carry_doubt(error)
                pause, asked = next(pauses, None), error.retry_after or 0
                if pause is None or asked > retry.max_backoff or not self._may_repeat(error):
                    raise
            await asyncio.sleep(min(asked + pause, retry.max_backoff))

    async def listed(self, timeout: float) -> dict[str, Tool]:
        """The server's tools by name. The call itself is not made."""
        listing = await self._within(timeout, lambda client: client.list_tools())
        return {tool.name: tool for tool in listing.tools}

    def _carry_doubt(self, error: X402Error) -> None:
        """An attempt that did nothing says nothing of earlier ones, unless the ledger answered."""
        # The ledger knows nothing of a request that was free.
        may_be_free = "x402_fetch" in error.chain and "session_id" not in error.details
        if error.request_id and error.chain[-1:] == ["payment"] and not may_be_free:
            self._doubt = None
        if self._doubt and error.effect == "none":
            error.effect = self._doubt.effect
        if self._doubt and "sent" in error.details:
            error.details["sent"] = True
        if self._sent and error.effect != "none":
            self._doubt = error

    def _may_repeat(self, error: X402Error) -> bool:
        is_safe = error.effect == "none" or not self._sent or self._risk is not Risk.EACH_TIME
        return is_safe and error.retryable and not isinstance(error, _ENDINGS)

    async def _attempt(self, timeout: float) -> Result:
        self._sent = False
        match await self._within(timeout, self._ask):
            case {"success": True, "result": dict(result)}:
                return Result(result)
            case {"success": False, "error": {"code": str()} as fields}:
                raise X402Error.from_dict(fields)
        raise self._settled(_failures.unreadable("an answer of another shape"))

    async def _within(self, timeout: float, work: Callable[[Client], Awaitable[_T]]) -> _T:
        try:
            async with asyncio.timeout(timeout):
                return await work(await self._connect())
        except TimeoutError:
            failure = _failures.timed_out(timeout, sent=True)
        except X402Error as error:
            failure = error
        except Exception as error:  # noqa: BLE001
            failure = self._server.explain(error)
        # Raised out here, it carries no exception of the SDK, and so no request with its token.
        raise self._settled(failure) if "sent" in failure.details else failure

    async def _ask(self, client: Client) -> object:
        if self._name in _risk.BUILT_IN:
            return await self._send(client)
        # Files are reloaded as they change, so an older list could call a tool safe that is not.
        tools = {tool.name: tool for tool in (await client.list_tools()).tools}
        underscored = self._name.replace(".", "_")
        self._risk = _risk.of_listed(tools.get(self._name), self._arguments)
        try:
            return await self._send(client)
        except Exception as error:
            # A dotted name may be another tool's alias, which is not listed and comes first.
            is_unknown = isinstance(self._server.explain(error), ToolNotFoundError)
            if not (is_unknown and underscored != self._name and underscored in tools):
                raise
        self._name = underscored
        self._risk = _risk.of_listed(tools[underscored], self._arguments)
        return await self._send(client)

    async def _send(self, client: Client) -> object:
        if self._doubt and self._risk is Risk.EACH_TIME:
            message = "An attempt failed, and the tool is no longer listed as safe to repeat"
            raise X402Error(self._doubt.code, message, hint=_FIND_OUT, chain=[self._name])
        self._sent = True
        return (await client.call_tool(self._name, self._arguments)).structured_content

    def _settled(self, error: X402Error) -> X402Error:
        """Gives a failure on this side the effect and the advice that are true of this call."""
        self._sent = error.details["sent"] = self._sent and error.details.sent
        # The effect is of the payment, which an earlier call with its key or session may have made.
        names_payment = any(map(self._arguments.get, ("idempotency_key", "session_id")))
        may_have_acted = self._risk is not Risk.READS and (self._sent or names_payment)
        error.effect = "unknown" if may_have_acted else "none"
        error.chain = [self._name]
        error.failed_at["tool_id"] = self._name
        if self._sent and self._risk is Risk.EACH_TIME:
            error.retryable = False
            error.hint = _FIND_OUT
        elif self._sent and self._risk is Risk.ONCE_IF_PAID:
            error.retryable = False
            error.hint = _PAYS_ONCE
        elif not error.hint:
            error.hint = "Repeat the call as it is, with the same idempotency key if it has one."
        return error


def _snapshot(arguments: dict[str, Any]) -> dict[str, Any]:
    """Every attempt sends the same arguments, and none that would break the shared connection."""
    try:
        text = json.dumps(arguments, allow_nan=False, ensure_ascii=False).encode()
    except (TypeError, ValueError, RecursionError) as error:
        raise X402Error(
            "INVALID_INPUT",
            f"The arguments are not JSON: {error}",
            details={"sent": False},
            hint='Pass only JSON values. An amount is a string with its unit, such as "4.02 USDC".',
        ) from None
    copy: dict[str, Any] = json.loads(text)
    return copy
