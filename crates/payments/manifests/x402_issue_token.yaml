description: Get a short-lived HTTP token for a sub-agent, which can pay only under this budget.
executor_id: payment
aliases: [x402.issue_token]
annotations: {read_only: false, destructive: false, idempotent: false, open_world: false}
config_schema: {properties: {operation: {const: issue_token}}}
config:
  operation: issue_token
  budget: "{budget}"
  expires_in: "{expires_in}"
parameters:
  - {name: budget, type: string, required: true}
  - {name: expires_in, type: [string, integer], description: "1h unless given."}
