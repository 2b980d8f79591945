description: Search the operator's catalogues for paid APIs that this wallet could pay. Pays nothing.
executor_id: payment
aliases: [x402.discover]
annotations: {read_only: true, destructive: false, idempotent: true, open_world: true}
config_schema: {properties: {operation: {const: discover}}}
config:
  operation: discover
  query: "{query}"
parameters:
  - {name: query, type: string, required: true, minLength: 1, maxLength: 200, description: "A few words: weather forecast."}
