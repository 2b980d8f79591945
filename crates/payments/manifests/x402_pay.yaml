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
  memo: "{memo}"
  metadata: "{metadata}"
  allow_duplicate: "{allow_duplicate}"
  settlement_constraint: "{settlement_constraint}"
  execute_at: "{execute_at}"
  repeat: "{repeat}"
  budget: "{budget}"
parameters:
  - {name: amount, type: string, examples: [4.02 USDC], description: "A number and an asset: 4.02 USDC, 0.1 SOL. Required unless a link has it."}
  - {name: recipient, type: string, required: true, description: "A Solana address, a contact, or a solana: link."}
  - name: idempotency_key
    type: string
    required: true
    minLength: 1
    maxLength: 256
    description: Your name for this payment. REUSE it on every retry; use a new one only for a different payment.
  - {name: purpose, type: string, maxLength: 500, description: "Why, for the operator."}
  - {name: reference, type: string, maxLength: 256, description: "An invoice number. It is paid to one recipient once."}
  - {name: memo, type: string, description: "PUBLIC text for the recipient."}
  - {name: metadata, type: object}
  - {name: allow_duplicate, type: boolean, description: "True only to repeat an equal recent payment."}
  - {name: settlement_constraint, type: string, enum: [immediate, defer_until_approval, scheduled], description: "defer_until_approval asks a person first."}
  - {name: execute_at, type: string, description: "When to pay, in RFC 3339."}
  - name: repeat
    type: object
    description: Pays again and again, from execute_at on.
    additionalProperties: false
    required: [every, until]
    properties:
      every: {type: string, enum: [day, week, month]}
      until: {type: string, description: "The last day, such as 2027-12-31."}
  - {name: budget, type: string, description: "A budget_id."}
