# yaml-language-server: $schema=../../../docs/schemas/tool.schema.json
# A base: agents do not see it. Every tool that runs git inherits these settings.
executor_id: subprocess
expose: false
annotations: {read_only: true, open_world: false}
config:
  command: git
  env: {GIT_OPTIONAL_LOCKS: "0", GIT_TERMINAL_PROMPT: "0"}
  timeout: 10
config_schema:
  required: [args]
