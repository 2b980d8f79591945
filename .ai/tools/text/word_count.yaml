# yaml-language-server: $schema=../../../docs/schemas/tool.schema.json
description: Counts the lines, words and bytes of a text, and prints them in that order.
executor_id: subprocess
annotations: {read_only: true, open_world: false}
config:
  command: wc
  input_data: "{text}"
parameters:
  - {name: text, type: string, required: true}
