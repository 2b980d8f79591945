description: Call off what is not signed yet of a payment, the rest of its series, or a batch.
executor_id: payment
aliases: [x402.cancel_payment]
annotations: {read_only: false, destructive: true, idempotent: true, open_world: false}
config_schema: {properties: {operation: {const: cancel}}}
config:
  operation: cancel
  session_id: "{session_id}"
  batch_id: "{batch_id}"
parameters:
  - {name: session_id, type: string}
  - {name: batch_id, type: string}
