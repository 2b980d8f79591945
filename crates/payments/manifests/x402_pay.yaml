description: >-
  Pay SOL or a token on Solana, within the operator's policy, and wait for confirmation.
  Safe to repeat with the same idempotency_key: a key pays at most once.
executor_id: x402_initialize_payment
aliases: [x402.pay]
annotations: {read_only: false, destructive: true, idempotent: true, open_world: true}
config:
  operation: pay
parameters:
  - name: idempotency_key
    type: string
    required: true
    minLength: 1
    maxLength: 256
    description: Your name for this payment. REUSE it on every retry; use a new one only for a different payment.
