# yaml-language-server: $schema=../../../docs/schemas/tool.schema.json
# docs_history -> git_log -> git -> subprocess. It inherits `count`. Its `args` do not use
# `paths`, so a caller cannot pass that.
description: The newest commits that changed the documentation, with the files they touched.
executor_id: git_log
config:
  args: [log, "--max-count={count}", --oneline, --name-only, "--", README.md, docs]
parameters:
  - {name: count, default: 3}
