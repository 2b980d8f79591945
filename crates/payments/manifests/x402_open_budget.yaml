description: >-
  Open a budget for one task. Its payments cannot together pass `max`.
executor_id: payment
aliases: [x402.open_budget]
annotations: {read_only: false, destructive: false, idempotent: true, open_world: false}
config_schema: {properties: {operation: {const: open_budget}}}
config:
  operation: open_budget
  max: "{max}"
  idempotency_key: "{idempotency_key}"
  name: "{name}"
  parent: "{parent}"
  expires_in: "{expires_in}"
parameters:
  - {name: max, type: string, required: true, examples: [2 USDC], description: "A number and an asset: 2 USDC."}
  - {name: idempotency_key, type: string, required: true, minLength: 1, maxLength: 256}
  - {name: name, type: string, maxLength: 100}
  - {name: parent, type: string, description: "A budget that its payments must fit too."}
  - {name: expires_in, type: [string, integer], description: "Such as 30min or 2h."}
