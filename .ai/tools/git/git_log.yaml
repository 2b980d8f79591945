# yaml-language-server: $schema=../../../docs/schemas/tool.schema.json
description: The newest commits of this project, one a line, or those that changed some paths.
executor_id: git
config:
  args: [log, "--max-count={count}", --date=short, "--format=%h %ad %s", "--", "{paths}"]
parameters:
  - {name: count, type: integer, default: 10, minimum: 1, maximum: 200}
  - name: paths
    description: Files or folders, from the project's root.
    type: array
    items: {type: string, minLength: 1}
