# yaml-language-server: $schema=../../../docs/schemas/tool.schema.json
description: Finds a text in this project's tracked files. Prints path:line:text for each match.
executor_id: git
config:
  args: [grep, --line-number, --fixed-strings, -I, "-e{text}", "--", "{paths}"]
  success_codes: [0, 1] # 1 means that nothing matched
parameters:
  - {name: text, type: string, required: true, minLength: 1}
  - name: paths
    description: Search only these files or folders.
    type: array
    items: {type: string, minLength: 1}
