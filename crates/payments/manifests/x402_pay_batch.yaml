description: >-
  Pay a list of recipients at once. All rows are checked first, and held and approved together.
  Safe to repeat with the same idempotency_key, which carries on and pays no row twice.
executor_id: payment
aliases: [x402.pay_batch]
annotations: {read_only: false, destructive: true, idempotent: true, open_world: true}
config_schema: {properties: {operation: {const: pay_batch}}}
config:
  operation: pay_batch
  idempotency_key: "{idempotency_key}"
  payments: "{payments}"
  purpose: "{purpose}"
  skip_bad_rows: "{skip_bad_rows}"
  allow_duplicate: "{allow_duplicate}"
  dry_run: "{dry_run}"
  budget: "{budget}"
parameters:
  - name: idempotency_key
    type: string
    required: true
    minLength: 1
    maxLength: 256
    description: Your name for this batch. REUSE it on every retry.
  - name: payments
    type: array
    required: true
    description: Up to 2,000 rows, each as for x402_pay. A row needs no key of its own.
    items:
      type: object
      additionalProperties: false
      properties:
        amount: {type: string}
        recipient: {type: string}
        reference: {type: string}
        memo: {type: string}
        purpose: {type: string}
        metadata: {type: object}
        idempotency_key: {type: string}
  - {name: purpose, type: string, maxLength: 500, description: "Why, for rows that do not say."}
  - {name: skip_bad_rows, type: boolean, description: "Pay the other rows if some cannot be paid."}
  - {name: allow_duplicate, type: boolean}
  - {name: dry_run, type: boolean}
  - {name: budget, type: string, description: "A budget_id."}
