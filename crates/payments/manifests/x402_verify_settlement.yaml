description: Find out whether a payment went through. Give session_id, tx_signature or batch_id.
executor_id: payment
aliases: [x402.verify_settlement]
annotations: {read_only: true, destructive: false, idempotent: true, open_world: true}
config_schema: {properties: {operation: {const: verify}}}
config:
  operation: verify
  session_id: "{session_id}"
  tx_signature: "{tx_signature}"
  batch_id: "{batch_id}"
parameters:
  - {name: session_id, type: string}
  - {name: tx_signature, type: string}
  - {name: batch_id, type: string}
