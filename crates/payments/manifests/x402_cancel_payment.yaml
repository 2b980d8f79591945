description: Call off a payment session that is not signed yet, and free its budget.
executor_id: payment
aliases: [x402.cancel_payment]
annotations: {read_only: false, destructive: true, idempotent: true, open_world: false}
config_schema: {properties: {operation: {const: cancel}}}
config:
  operation: cancel
  session_id: "{session_id}"
parameters:
  - {name: session_id, type: string, required: true}
