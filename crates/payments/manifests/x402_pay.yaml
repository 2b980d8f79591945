description: >-
  Pay SOL or a token on Solana, within the operator's policy, and wait for confirmation.
  Safe to repeat with the same idempotency_key: a key pays at most once.
executor_id: payment
aliases: [x402.pay]
annotations: {read_only: false, destructive: true, idempotent: true, open_world: true}
config_schema: {properties: {operation: {const: pay}}}
config:
  operation: pay
  amount: "{amount}"
  recipient: "{recipient}"
  idempotency_key: "{idempotency_key}"
  purpose: "{purpose}"
  reference: "{reference}"
  metadata: "{metadata}"
  allow_duplicate: "{allow_duplicate}"
  settlement_constraint: "{settlement_constraint}"
  execute_at: "{execute_at}"
parameters:
  - {name: amount, type: string, required: true, examples: [4.02 USDC], description: "A number and an asset: 4.02 USDC, 0.1 SOL."}
  - {name: recipient, type: string, required: true, description: "A Solana address, or a contact's name or e-mail address."}
  - name: idempotency_key
    type: string
    required: true
    minLength: 1
    maxLength: 256
    description: Your name for this payment. REUSE it on every retry; use a new one only for a different payment.
  - {name: purpose, type: string, maxLength: 500, description: "Why, for the operator."}
  - {name: reference, type: string, maxLength: 256, description: "An invoice number. It is paid to one recipient once."}
  - {name: metadata, type: object, description: "Kept with the payment."}
  - {name: allow_duplicate, type: boolean, description: "True only if an equal recent payment is really meant to be made again."}
  - {name: settlement_constraint, type: string, enum: [immediate, defer_until_approval, scheduled], description: "defer_until_approval asks a person first."}
  - {name: execute_at, type: string, description: "When to pay a scheduled payment, in RFC 3339."}
