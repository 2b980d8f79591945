description: Buy a forecast from the sandbox's seller. Reuse the idempotency_key when you retry.
executor_id: x402_fetch
config:
  url: https://seller.sandbox.test/forecast
  max_amount: 0.01 USDC
