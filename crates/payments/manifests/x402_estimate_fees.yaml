description: What a payment would cost in fees, and whether the policy would allow it. Reserves nothing.
executor_id: payment
aliases: [x402.estimate_fees]
annotations: {read_only: true, destructive: false, idempotent: true, open_world: true}
config_schema: {properties: {operation: {const: estimate}}}
config:
  operation: estimate
  amount: "{amount}"
  recipient: "{recipient}"
  budget: "{budget}"
parameters:
  - {name: amount, type: string, examples: [4.02 USDC], description: "A number and an asset: 4.02 USDC, 0.1 SOL."}
  - {name: recipient, type: string, required: true, description: "A Solana address, a contact or a solana: link."}
  - {name: budget, type: string}
