"""A task's budget, and the calls that are made under it."""

from collections.abc import Awaitable, Callable, Mapping
from typing import Self, Unpack
from uuid import uuid4

from bursar._error import X402Error
from bursar._result import Result
from bursar._tools import BudgetOptions, PaymentTools


class Budget(PaymentTools):
    """Has the provider's methods, and every payment that they make must fit this budget.

    It opens when its `async with` block begins, and closes when that ends. A payment that waits
    for approval then still goes out once it is approved.
    """

    def __init__(
        self,
        provider: PaymentTools,
        takes_budget: Callable[[str], Awaitable[bool]],
        most: str,
        options: BudgetOptions,
    ) -> None:
        self._provider, self._takes_budget = provider, takes_budget
        self._most, self._options = most, options
        self._id: str | None = None
        self.closed: Result | None = None
        """What it had spent and held when it closed."""

    @property
    def id(self) -> str:
        """Its `budget_id`, which `bursar serve --budget` takes."""
        if self._id is None:
            raise RuntimeError("The budget is not open yet. Use it in `async with`.")
        return self._id

    def budget(self, most: str, **more: Unpack[BudgetOptions]) -> "Budget":
        """A budget inside this one, for a part of the task."""
        return Budget(self._provider, self._takes_budget, most, {**more, "parent": self.id})

    async def call_tool(self, name: str, params: Mapping[str, object] | None = None) -> Result:
        """Calls any tool, under this budget if it can pay."""
        arguments = dict(params or {})
        if name.replace(".", "_") == "x402_open_budget":
            arguments["parent"] = arguments.get("parent") or self.id
        elif await self._takes_budget(name):
            arguments["budget"] = arguments.get("budget") or self.id
        return await self._provider.call_tool(name, arguments)

    async def status(self) -> Result:
        """What it and the budgets inside it have `spent` and `held`, and what is `remaining`."""
        status: Result = (await self.list_payments(limit=1)).task_budget
        return status

    async def token(self, *, expires_in: str | None = None) -> str:
        """A bearer token for a sub-agent, which can pay only under this budget."""
        return str((await self._call("issue_token", expires_in=expires_in)).token)

    async def __aenter__(self) -> Self:
        given = {name: it for name, it in self._options.items() if it is not None}
        arguments = {"idempotency_key": uuid4().hex, **given, "max": self._most}
        self._id = (await self._provider.call_tool("x402_open_budget", arguments)).budget_id
        return self

    async def __aexit__(self, failure: object, *_: object) -> None:
        try:
            self.closed = await self._call("close_budget")
        except X402Error:
            # The task's own exception says more, and may tell of money that moved.
            if not failure:
                raise
