"""Usage: degrade.py AMOUNT RECIPIENT KEY"""

import asyncio
import sys

from bursar import (
    DuplicatePaymentError,
    IdempotencyConflictError,
    InsufficientBalanceError,
    PolicyViolationError,
    Result,
    X402Provider,
)


async def pay_or_ask(provider: X402Provider, amount: str, recipient: str, key: str) -> Result:
    try:
        return await provider.pay(amount, recipient, idempotency_key=key)
    except (DuplicatePaymentError, IdempotencyConflictError):
        # It looks like a recent payment, so let a person say whether it is meant. If an earlier
        # run has asked, the key has these terms already, and this finds that session.
        return await provider.pay(
            amount,
            recipient,
            idempotency_key=key,
            allow_duplicate=True,
            settlement_constraint="defer_until_approval",
        )


async def main(amount: str, recipient: str, key: str) -> None:
    async with X402Provider() as provider:
        try:
            payment = await pay_or_ask(provider, amount, recipient, key)
        except InsufficientBalanceError as error:
            funds = error.details
            sys.exit(f"ALERT: needs {funds.required}, has {funds.available}. {error.hint}")
        except PolicyViolationError as error:
            sys.exit(f"ALERT: {error.details.policy_name} in {error.failed_at.config_path}")
        if payment.requires_human_approval:
            print(f"Please run: bursar approve {payment.approval_token}")
        print((await provider.wait(payment.session_id)).status)


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
