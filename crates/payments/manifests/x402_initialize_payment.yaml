description: >-
  Open a payment session and reserve its budget. Nothing is paid until x402_authorize_transaction.
  The arguments are as for x402_pay.
executor_id: payment
aliases: [x402.initialize_payment]
annotations: {read_only: false, destructive: false, idempotent: false, open_world: true}
config_schema: {properties: {operation: {const: initialize}}}
config:
  operation: initialize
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
  budget: "{budget}"
parameters:
  - {name: amount, type: string, examples: [4.02 USDC]}
  - {name: recipient, type: string, required: true}
  - name: idempotency_key
    type: string
    minLength: 1
    maxLength: 256
  - {name: purpose, type: string, maxLength: 500}
  - {name: reference, type: string, maxLength: 256}
  - {name: memo, type: string}
  - {name: metadata, type: object}
  - {name: allow_duplicate, type: boolean}
  - {name: settlement_constraint, type: string, enum: [immediate, defer_until_approval, scheduled]}
  - {name: execute_at, type: string}
  - {name: budget, type: string}
