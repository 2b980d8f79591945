# x402_pay, narrowed: the recipient is fixed, so it is no longer an argument.
description: Pay the vendor. Reuse the idempotency_key when you retry.
executor_id: x402_pay
config:
  recipient: vendor@example.com
