description: >-
  Request a URL and, if it answers 402 Payment Required, pay within the operator's policy and return
  the content. A repeat with the same idempotency_key returns it again, and pays nothing.
executor_id: payment
aliases: [x402.fetch]
# `idempotent` is derived from the method.
annotations: {read_only: false, destructive: true, open_world: true}
config_schema: {properties: {operation: {const: fetch}}}
config:
  operation: fetch
  url: "{url}"
  method: "{method}"
  headers: "{headers}"
  body: "{body}"
  timeout: "{timeout}"
  idempotency_key: "{idempotency_key}"
  max_amount: "{max_amount}"
  purpose: "{purpose}"
  allow_duplicate: "{allow_duplicate}"
  budget: "{budget}"
parameters:
  - {name: url, type: string, required: true, description: "Its host must be one that the policy allows."}
  - name: idempotency_key
    type: string
    required: true
    minLength: 1
    maxLength: 256
    description: REUSE it on every retry; use a new one only to buy again.
  - {name: method, type: string, minLength: 1, description: "GET unless given."}
  - {name: headers, type: object}
  - {name: body, type: [string, object, array], minLength: 1, description: "JSON, or other text."}
  - {name: timeout, type: number, minimum: 1, maximum: 300, description: "In seconds."}
  - {name: max_amount, type: string, examples: [0.05 USDC], description: "The most that you will pay: 0.05 USDC."}
  - {name: purpose, type: string, maxLength: 500}
  - {name: allow_duplicate, type: boolean, description: "True only to buy again what was not delivered."}
  - {name: budget, type: string, description: "A budget_id."}
