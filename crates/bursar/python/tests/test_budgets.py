"""A task's budget."""

from scene import VENDOR, Scene

import bursar


class Budgets(Scene):
    async def test_every_payment_of_the_block_must_fit_and_none_comes_after_it(self) -> None:
        self.configure(
            "tools/tip.yaml", {"executor_id": "x402_pay", "config": {"amount": "1 USDC"}}
        )
        self.declare_program("greet", "true")
        provider = self.provider()

        async with provider.budget("2 USDC", name="Research") as task:
            await task.pay("0.5 USDC", VENDOR, idempotency_key="a")
            await task.call_tool("greet")
            async with task.budget("2 USDC") as part:
                await part.call_tool("tip", {"recipient": VENDOR, "idempotency_key": "b"})
                too_much = part.pay("0.6 USDC", VENDOR, idempotency_key="c")
                error = await self.fails(bursar.PolicyViolationError, too_much)
            self.assertEqual(error.details.budget_id, task.id)
            self.assertEqual((await task.status()).children[0].spent, "1 USDC")
            self.assertTrue((await task.token()).startswith("bursar_"))

        self.assertEqual(task.closed and task.closed.spent, "1.5 USDC")
        late = task.pay("0.1 USDC", VENDOR, idempotency_key="d")
        await self.fails(bursar.PolicyViolationError, late)
        self.assertEqual((await provider.query_balance()).balances.USDC, "49998.5 USDC")
