description: The wallet's address and balances, and what is left of each spending limit.
executor_id: payment
aliases: [x402.query_balance]
annotations: {read_only: true, destructive: false, idempotent: true, open_world: true}
config_schema: {properties: {operation: {const: balance}}}
config:
  operation: balance
  budget: "{budget}"
parameters:
  - {name: budget, type: string, description: "A budget_id, to show what it has spent."}
