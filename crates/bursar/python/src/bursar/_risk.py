"""What a call may have done when its answer is lost, and whether it may be made again."""

from collections.abc import Mapping
from enum import Enum, auto

from mcp import Tool


class Risk(Enum):
    READS = auto()
    """It changes nothing."""
    ONCE = auto()
    """It may spend or change something, and a repeat does no more."""
    ONCE_IF_PAID = auto()
    """It pays once, but a free request is made anew. Only the server's answer tells them apart."""
    EACH_TIME = auto()
    """A repeat may do it again. This is assumed of any tool that does not say otherwise."""


# No file can take these ids, so they need not be looked up.
BUILT_IN = {
    "x402_authorize_transaction": Risk.ONCE,
    "x402_call": Risk.EACH_TIME,
    "x402_cancel_payment": Risk.ONCE,
    "x402_close_budget": Risk.ONCE,
    "x402_discover": Risk.READS,
    "x402_estimate_fees": Risk.READS,
    "x402_fetch": Risk.ONCE,
    "x402_initialize_payment": Risk.EACH_TIME,
    "x402_issue_token": Risk.EACH_TIME,
    "x402_list_payments": Risk.READS,
    "x402_open_budget": Risk.ONCE,
    "x402_pay": Risk.ONCE,
    "x402_pay_batch": Risk.ONCE,
    "x402_query_balance": Risk.READS,
    "x402_quote": Risk.EACH_TIME,
    "x402_read_content": Risk.READS,
    "x402_verify_settlement": Risk.READS,
}

TAKE_BUDGET = BUILT_IN.keys() - {
    "x402_cancel_payment",
    "x402_discover",
    "x402_open_budget",
    "x402_quote",
    "x402_read_content",
    "x402_verify_settlement",
}


def may_pay(tool: Tool | None) -> bool:
    """One that may pay and takes no budget then refuses the call, and does not pay outside it."""
    if tool is None:
        return True
    parameters = tool.input_schema.get("properties", {})
    is_destructive = tool.annotations is not None and tool.annotations.destructive_hint
    return "budget" in parameters or bool(is_destructive and "idempotency_key" in parameters)


def of_built_in(name: str, arguments: Mapping[str, object]) -> Risk | None:
    if name == "x402_initialize_payment" and arguments.get("idempotency_key"):
        return Risk.ONCE
    if name == "x402_call":
        return Risk.ONCE_IF_PAID
    if name == "x402_fetch":
        return _of_request(arguments.get("method"))
    if name == "x402_quote" and str(arguments.get("method") or "GET").upper() in ("GET", "HEAD"):
        return Risk.READS
    return BUILT_IN.get(name)


def of_listed(tool: Tool | None, arguments: Mapping[str, object]) -> Risk:
    """A key alone proves nothing here: only the manifest knows whether anything honours it."""
    says = tool.annotations if tool else None
    if tool is None or says is None:
        return Risk.EACH_TIME
    if says.read_only_hint and not says.destructive_hint:
        return Risk.READS
    parameters = tool.input_schema.get("properties", {})
    lacks_key = "idempotency_key" in parameters and not arguments.get("idempotency_key")
    if lacks_key or not says.idempotent_hint:
        return Risk.EACH_TIME
    return _of_request(arguments.get("method") or parameters.get("method", {}).get("default"))


def _of_request(method: object) -> Risk:
    return Risk.ONCE_IF_PAID if str(method).strip().upper() in ("POST", "PATCH") else Risk.ONCE
