description: >-
  Sign and send an open payment session, and wait for confirmation. Safe to repeat.
executor_id: payment
aliases: [x402.authorize_transaction]
annotations: {read_only: false, destructive: true, idempotent: true, open_world: true}
config_schema: {properties: {operation: {const: authorize}}}
config:
  operation: authorize
  session_id: "{session_id}"
  rpc: "{rpc}"
  approval_token: "{approval_token}"
  budget: "{budget}"
parameters:
  - {name: session_id, type: string, required: true}
  - {name: rpc, type: string, description: "An endpoint's name."}
  - {name: approval_token, type: string, description: "It grants nothing."}
  - {name: budget, type: string}
