description: >-
  Call a tool of another MCP server and, if it asks for payment, pay as x402_fetch does. Safe to
  repeat with the same idempotency_key.
# So that a policy's rules about x402_fetch cover these purchases too.
executor_id: x402_fetch
aliases: [x402.call]
config:
  tool: "{tool}"
  arguments: "{arguments}"
  method: POST
  body: null
parameters:
  - {name: url, type: string, required: true, description: "The server's Streamable HTTP endpoint."}
  - {name: tool, type: string, required: true, minLength: 1, maxLength: 256}
  - {name: arguments, type: object}
