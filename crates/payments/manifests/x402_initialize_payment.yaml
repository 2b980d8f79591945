description: >-
  Open a payment session and reserve its budget. Nothing is paid until x402_authorize_transaction.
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
  - {name: amount, type: string, examples: [4.02 USDC], description: "A number and an asset: 4.02 USDC, 0.1 SOL. Required unless a link has it."}
  - {name: recipient, type: string, required: true, description: "A Solana address, a contact's name or e-mail address, or a solana: link."}
  - name: idempotency_key
    type: string
    minLength: 1
    maxLength: 256
    description: Your name for this payment. REUSE it on every retry.
  - {name: purpose, type: string, maxLength: 500, description: "Why, for the operator."}
  - {name: reference, type: string, maxLength: 256, description: "An invoice number. It is paid to one recipient once."}
  - {name: memo, type: string, description: "PUBLIC text for the recipient, such as an exchange's deposit memo."}
  - {name: metadata, type: object, description: "Kept with the payment."}
  - {name: allow_duplicate, type: boolean, description: "True only if an equal recent payment is really meant to be made again."}
  - {name: settlement_constraint, type: string, enum: [immediate, defer_until_approval, scheduled], description: "defer_until_approval asks a person first."}
  - {name: execute_at, type: string, description: "When to pay a scheduled payment, in RFC 3339."}
  - {name: budget, type: string, description: "A budget_id to pay under."}
