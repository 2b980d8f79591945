description: >-
  What a URL costs, and whether the policy would allow buying it. Pays and reserves nothing, but a
  request that turns out to be free is carried out.
executor_id: payment
aliases: [x402.quote]
# The other annotations are derived from the method.
annotations: {open_world: true}
config_schema: {properties: {operation: {const: quote}}}
config:
  operation: quote
  url: "{url}"
  method: "{method}"
  headers: "{headers}"
  body: "{body}"
parameters:
  - {name: url, type: string, required: true}
  - {name: method, type: string, minLength: 1, description: "GET unless given."}
  - {name: headers, type: object}
  - {name: body, type: [string, object, array], minLength: 1}
