//! Bad calls, bad tool files and failing commands.

use errors_core::ErrorCode::*;
use serde_json::json;
use tests::Json;

use crate::scenario::Scenario;

const FILE: Option<&str> = Some(".ai/tools/job.yaml");

/// Runs `bursar explain CODE`.
const EXPLAIN: &str = "executor_id: subprocess
config: {command: '${PLANTED_PROGRAM}', args: [explain, '{code}'], env: {KEY: '${PLANTED_TOKEN}'}}
parameters: [{name: code, type: string, required: true}]
";

pub(super) fn all() -> Vec<Scenario> {
    let command = (&["job", "subprocess"][..], FILE);
    vec![
        Scenario::new(InvalidInput, "one argument is missing and one unknown", command, |scene| {
            scene.tool("job", EXPLAIN);
            let error = scene.fail("job", json!({"cdoe": "x"}));
            let mut fields = error["failed_at"]["validation_errors"].each("field");
            fields.sort_unstable();
            assert_eq!(fields, ["cdoe", "code"]);
            error
        }),
        Scenario::new(ToolNotFound, "the name is misspelt", (&[], None), |scene| {
            let error = scene.client().call_missing("x402_pya");
            assert_eq!(error["details"]["nearest"][0], "x402_pay");
            error
        }),
        Scenario::new(ConfigValidationError, "a file has a tab", (&["job"], FILE), |scene| {
            scene.tool("job", "executor_id: subprocess\nconfig:\n\tcommand: ${PLANTED_PROGRAM}\n");
            scene.fail("job", json!({}))
        })
        .has(json!({"failed_at": {"line": 3}})),
        Scenario::new(ConfigValidationError, "a variable is not set", command, |scene| {
            scene.tool("job", "executor_id: subprocess\nconfig: {command: '${PLANTED_UNSET}'}\n");
            scene.fail("job", json!({}))
        })
        .has(json!({"failed_at": {"line": 2}})),
        Scenario::new(
            ConfigValidationError,
            "a config breaks the schema of its parent",
            (&["heir", "job", "subprocess"], FILE),
            |scene| {
                scene.tool("job", &format!("{EXPLAIN}config_schema: {{required: [cwd]}}\n"));
                scene.tool("heir", "executor_id: job\n");
                scene.fail("heir", json!({"code": "TIMEOUT"}))
            },
        )
        .has(json!({"failed_at": {"tool_id": "job"}})),
        Scenario::new(ToolChainFailed, "an executor does not exist", (&["job"], FILE), |scene| {
            scene.tool("job", "executor_id: subproces\n");
            scene.fail("job", json!({}))
        })
        .has(json!({"cause": {"code": "MISSING_EXECUTOR"}})),
        Scenario::new(
            ToolChainFailed,
            "two files inherit from each other",
            (&["job", "other"], FILE),
            |scene| {
                scene.tool("job", "executor_id: other\n");
                scene.tool("other", "executor_id: job\n");
                scene.fail("job", json!({}))
            },
        )
        .has(json!({"cause": {"code": "CYCLE"}})),
        Scenario::new(ToolChainFailed, "a command exits with 1", command, |scene| {
            scene.tool("job", EXPLAIN);
            let error = scene.fail("job", json!({"code": "NO_SUCH_CODE"}));
            assert!(error["details"]["stderr"].text().contains("NO_SUCH_CODE"), "{error:#}");
            error
        })
        .has(json!({"effect": "unknown", "details": {"return_code": 1}})),
        Scenario::new(ToolChainFailed, "a program does not exist", command, |scene| {
            scene.tool("job", "executor_id: subprocess\nconfig: {command: '${PLANTED_PROGRAM}x'}");
            scene.fail("job", json!({}))
        }),
    ]
}
