description: Your payments, newest first.
executor_id: payment
aliases: [x402.list_payments]
annotations: {read_only: true, destructive: false, idempotent: true, open_world: false}
config_schema: {properties: {operation: {const: list}}}
config:
  operation: list
  status: "{status}"
  idempotency_key: "{idempotency_key}"
  batch_id: "{batch_id}"
  cursor: "{cursor}"
  limit: "{limit}"
  budget: "{budget}"
parameters:
  - {name: status, type: string, enum: [pending_approval, scheduled, ready, submitted, settled, failed, expired, rejected, cancelled]}
  - {name: idempotency_key, type: string, maxLength: 256}
  - {name: batch_id, type: string}
  - {name: cursor, type: string, description: "The next_cursor of the page before."}
  - {name: limit, type: integer, minimum: 1, maximum: 100, default: 20}
  - {name: budget, type: string, description: "Only those under this budget_id, with its totals."}
