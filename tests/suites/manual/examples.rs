//! Every example in YAML is a whole file, which its first line names.

use serde_json::Value;
use tests::{Json, Project};

use super::assert_none;
use super::page::{Block, Page, blocks};

/// What the examples leave to the reader's environment.
const VARIABLES: [(&str, &str); 8] = [
    ("RPC_URL", "http://127.0.0.1:1"),
    ("SECOND_RPC_URL", "http://127.0.0.1:2"),
    ("SLACK_URL", "http://127.0.0.1:3"),
    ("PYUSD_MINT", "2b1kV6DkPAnxd5ixfnxCpjxmKwqjjaYmCZfHsFu24GXo"),
    ("HOOK_SECRET", "whsec_AAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA"),
    ("HSM_PIN", "1234"),
    ("VAULT_TOKEN", "token"),
    ("WEATHER_TOKEN", "token"),
];

/// The tools that the examples mention and do not show. An example may replace one.
const NEIGHBOURS: [&str; 4] = ["pay_vendor", "weather", "weather_backup", "tip_translator"];
const NEIGHBOUR: &str =
    "description: A neighbour\nexecutor_id: subprocess\nconfig: {command: date}";

#[test]
fn every_example_loads_without_an_error_or_a_warning() {
    assert!(blocks("yaml").len() > 10);
    let mut all = Vec::new();
    for mut page in Page::all() {
        page.blocks.retain(|block| block.language == "yaml");
        all.extend(page.blocks.iter().flat_map(|example| problems(example, &page.blocks)));
    }
    assert_none(&all);
}

/// `beside` has the examples of its page, whose tools it may call.
fn problems(example: &Block, beside: &[Block]) -> Vec<String> {
    let Some(file) = example.file() else {
        return vec![format!("{}: start with its file, as `# .ai/policy.yaml`", example.at)];
    };
    let is_ours = [".ai/bursar.yaml", ".ai/policy.yaml"].contains(&file);
    if !is_ours && !file.starts_with(".ai/tools/") {
        // Another program's file.
        assert!(!file.starts_with(".ai"), "{}: Bursar does not read `{file}`", example.at);
        return Vec::new();
    }
    let project = Project::new();
    for tool in NEIGHBOURS {
        project.configure(&format!("tools/{tool}.yaml"), NEIGHBOUR);
    }
    for other in beside {
        if let Some(tool) = other.file().filter(|name| name.starts_with(".ai/tools/")) {
            project.write(&format!("project/{tool}"), &other.text);
        }
    }
    project.write(&format!("project/{file}"), &example.text);

    let bursar = VARIABLES.iter().fold(project.bursar(), |it, (name, value)| it.env(name, value));
    let report: Value = serde_json::from_str(&bursar.run(&["check", "--json"]).stdout).unwrap();
    report["mistakes"].items().iter().map(|mistake| format!("{}: {mistake}", example.at)).collect()
}
