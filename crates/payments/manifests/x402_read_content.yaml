description: Read more of a response that x402_fetch gave, as text or base64. It pays nothing.
executor_id: payment
aliases: [x402.read_content]
annotations: {read_only: true, idempotent: true, open_world: false}
config_schema: {properties: {operation: {const: read_content}}}
config:
  operation: read_content
  session_id: "{session_id}"
  offset: "{offset}"
  limit: "{limit}"
parameters:
  - {name: session_id, type: string, required: true, description: "As in `next`."}
  - {name: offset, type: integer, minimum: 0, description: "The first byte to read; 0 unless given."}
  - {name: limit, type: integer, minimum: 1, maximum: 1048576, description: "The most bytes to read; a page unless given."}
