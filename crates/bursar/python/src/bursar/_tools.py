"""A method for each payment tool."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Literal, TypedDict, Unpack

from bursar._result import Result


class BudgetOptions(TypedDict, total=False):
    idempotency_key: str | None
    name: str | None
    parent: str | None
    expires_in: str | None


class PaymentOptions(TypedDict, total=False):
    budget: str | None
    purpose: str | None
    reference: str | None
    memo: str | None
    metadata: Mapping[str, object] | None
    allow_duplicate: bool | None
    settlement_constraint: Literal["immediate", "defer_until_approval", "scheduled"] | None
    execute_at: str | None


class Repeat(TypedDict):
    every: Literal["day", "week", "month"]
    until: str


class PayOptions(PaymentOptions, total=False):
    repeat: Repeat | None


class BatchOptions(TypedDict, total=False):
    budget: str | None
    purpose: str | None
    skip_bad_rows: bool | None
    allow_duplicate: bool | None
    dry_run: bool | None


class RequestOptions(TypedDict, total=False):
    method: str | None
    headers: Mapping[str, str] | None
    body: str | Mapping[str, object] | Sequence[object] | None


class PurchaseOptions(TypedDict, total=False):
    budget: str | None
    timeout: float | None
    max_amount: str | None
    purpose: str | None
    allow_duplicate: bool | None


class FetchOptions(RequestOptions, PurchaseOptions):
    pass


class CallOptions(PurchaseOptions, total=False):
    headers: Mapping[str, str] | None


class PaymentTools(ABC):
    """Amounts are strings with a unit, such as `"4.02 USDC"`. An argument of `None` is left out."""

    @abstractmethod
    async def call_tool(self, name: str, params: Mapping[str, object] | None = None) -> Result: ...

    async def pay(
        self,
        amount: str | None,
        recipient: str,
        *,
        idempotency_key: str,
        **more: Unpack[PayOptions],
    ) -> Result:
        """Opens, signs and sends a payment. A key pays at most once, so reuse it to retry."""
        return await self._call(
            "pay", amount=amount, recipient=recipient, idempotency_key=idempotency_key, **more
        )

    async def pay_batch(
        self,
        payments: Sequence[Mapping[str, object]],
        *,
        idempotency_key: str,
        **more: Unpack[BatchOptions],
    ) -> Result:
        """Checks, holds and pays rows together. A repeat with the same key carries on."""
        rows = [dict(row) for row in payments]
        return await self._call("pay_batch", payments=rows, idempotency_key=idempotency_key, **more)

    async def initialize_payment(
        self,
        amount: str | None,
        recipient: str,
        *,
        idempotency_key: str | None = None,
        **more: Unpack[PaymentOptions],
    ) -> Result:
        """Opens a session and holds its budget. Nothing is signed."""
        terms = {"amount": amount, "recipient": recipient, "idempotency_key": idempotency_key}
        return await self._call("initialize_payment", **terms, **more)

    async def authorize_transaction(
        self, session_id: str, *, rpc: str | None = None, approval_token: str | None = None
    ) -> Result:
        """Signs and sends a session. `rpc` names the configured endpoint to try first."""
        return await self._call(
            "authorize_transaction", session_id=session_id, rpc=rpc, approval_token=approval_token
        )

    async def verify_settlement(
        self, session_id: str | None = None, *, tx_signature: str | None = None
    ) -> Result:
        """Says in `settlement_state` how far a payment has come. A batch's id gives the batch."""
        return await self._call(
            "verify_settlement", session_id=session_id, tx_signature=tx_signature
        )

    async def cancel_payment(self, session_id: str) -> Result:
        """Calls off what is not signed of a session, a series or a batch, by its id."""
        return await self._call("cancel_payment", session_id=session_id)

    async def query_balance(self) -> Result:
        """The wallet's address and balances, and what is left of each limit."""
        return await self._call("query_balance")

    async def estimate_fees(self, amount: str | None, recipient: str) -> Result:
        """What a payment would cost, and what the policy would decide."""
        return await self._call("estimate_fees", amount=amount, recipient=recipient)

    async def list_payments(
        self,
        *,
        status: str | None = None,
        idempotency_key: str | None = None,
        batch_id: str | None = None,
        cursor: str | None = None,
        limit: int | None = None,
    ) -> Result:
        """A page of this agent's payments, newest first."""
        filters = {"status": status, "idempotency_key": idempotency_key, "batch_id": batch_id}
        return await self._call("list_payments", **filters, cursor=cursor, limit=limit)

    async def fetch(
        self, url: str, *, idempotency_key: str, **more: Unpack[FetchOptions]
    ) -> Result:
        """Requests a URL, and pays if it answers 402."""
        return await self._call("fetch", url=url, idempotency_key=idempotency_key, **more)

    async def call(
        self,
        url: str,
        tool: str,
        arguments: Mapping[str, object] | None = None,
        *,
        idempotency_key: str,
        **more: Unpack[CallOptions],
    ) -> Result:
        """Calls a tool of the MCP server at `url`, and pays if it asks for payment."""
        request = {"url": url, "tool": tool, "arguments": arguments}
        return await self._call("call", **request, idempotency_key=idempotency_key, **more)

    async def quote(self, url: str, **more: Unpack[RequestOptions]) -> Result:
        """What a URL costs, and what the policy would decide. A free request is carried out."""
        return await self._call("quote", url=url, **more)

    async def discover(self, query: str) -> Result:
        """What the operator's catalogues list that this wallet could pay."""
        return await self._call("discover", query=query)

    async def read_content(
        self, session_id: str, *, offset: int | None = None, limit: int | None = None
    ) -> Result:
        """A part of a response that `fetch` gave."""
        return await self._call("read_content", session_id=session_id, offset=offset, limit=limit)

    async def _call(self, tool: str, /, **arguments: object) -> Result:
        given = {name: value for name, value in arguments.items() if value is not None}
        return await self.call_tool(f"x402_{tool}", given)
