description: Close a task budget to new payments, and learn what it spent.
executor_id: payment
aliases: [x402.close_budget]
annotations: {read_only: false, destructive: true, idempotent: true, open_world: false}
config_schema: {properties: {operation: {const: close_budget}}}
config:
  operation: close_budget
  budget: "{budget}"
parameters:
  - {name: budget, type: string, required: true}
