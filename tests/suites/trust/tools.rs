//! Which tools run beside a wallet that is under trust.

use serde_json::json;
use tests::{Json, Reply, Upstream};

use super::{BALANCE, ECHO, Firm, LOOSE};

#[test]
fn an_untrusted_tool_does_not_run() {
    let upstream = Upstream::new(|_| Reply::With("200 OK", String::new()));
    let http = format!("executor_id: http_client\nconfig: {{url: '{}'}}\n", upstream.url());
    let add_and_call = |firm: &Firm, folder: &str| {
        firm.project.write(&format!("{folder}/.ai/tools/fetch.yaml"), &http);
        firm.project.write("home/.ai/tools/greet.yaml", ECHO);
        for tool in ["fetch", "greet"] {
            let error = firm.inside(folder).call(tool, json!({})).error("TOOL_NOT_FOUND");
            assert!(error["hint"].text().contains("`bursar trust`"));
        }
    };
    add_and_call(&Firm::on("mainnet"), "project");
    let firm = Firm::trusted();
    add_and_call(&firm, "project");
    firm.project.write("other/.ai/bursar.yaml", firm.config("localnet", "key.json"));
    add_and_call(&firm, "other");
    assert!(upstream.requests().is_empty());

    firm.run(&["trust", "--yes", "--allow-subprocess"]).exits(0);
    firm.project.call("fetch", json!({})).result();
    firm.project.call("greet", json!({})).result();
}

#[test]
fn subprocess_tools_have_a_question_of_their_own() {
    let firm = Firm::on("localnet");
    firm.project.configure("tools/base.yaml", &format!("{ECHO}expose: false\n"));
    firm.project.configure("tools/greet.yaml", "executor_id: base\n");
    firm.project.configure("tools/funds.yaml", BALANCE);
    let greet = || firm.project.call("greet", json!({}));

    assert!(firm.answer("y\n", 0).contains("`greet` is left out"));
    greet().error("PERMISSION_DENIED");
    firm.project.call("funds", json!({})).result();

    assert!(firm.answer("y\n", 0).contains("Let them run?"));
    greet().result().assert_has(json!({"stdout": "hello\n"}));

    firm.project.configure("policy.yaml", LOOSE);
    firm.run(&["trust", "--yes"]).exits(0);
    firm.project.configure("tools/base.yaml", &ECHO.replace("hello", "changed"));
    greet().result().assert_has(json!({"stdout": "hello\n"}));
    firm.run(&["trust", "--yes"]).exits(0);
    greet().error("PERMISSION_DENIED");
}

#[test]
fn a_tool_stops_when_its_script_changes() {
    let firm = Firm::on("localnet");
    let tool = "executor_id: subprocess\nconfig: {command: sh, args: [bin/greet.sh]}\n";
    firm.project.configure("tools/greet.yaml", tool);
    firm.project.configure("tools/front.yaml", &format!("{ECHO}fallback: [greet]\n"));
    firm.project.write("project/bin/greet.sh", "echo one\n");
    assert!(firm.answer("y\ny\n", 0).contains("+echo one"));
    firm.project.call("greet", json!({})).result().assert_has(json!({"stdout": "one\n"}));

    firm.project.write("project/bin/greet.sh", "echo two\n");
    for tool in ["greet", "front"] {
        let error = firm.project.call(tool, json!({})).error("PERMISSION_DENIED");
        assert!(error["message"].text().contains("`bin/greet.sh`"));
    }
    assert!(firm.answer("y\ny\n", 0).contains("-echo one\n+echo two"));
    firm.project.call("greet", json!({})).result().assert_has(json!({"stdout": "two\n"}));
}

#[test]
fn a_script_is_checked_after_the_data_that_may_take_long_to_read() {
    let firm = Firm::on("localnet");
    let tool = "executor_id: subprocess\nconfig: {command: sh, args: [run.sh, data.bin]}\n";
    firm.project.configure("tools/run.yaml", tool);
    let write =
        |text| ["project/run.sh", "project/data.bin"].map(|it| firm.project.write(it, text));
    write("true\n");
    firm.run(&["trust", "--yes", "--allow-subprocess"]).exits(0);

    write("false\n");
    let error = firm.project.call("run", json!({})).error("PERMISSION_DENIED");
    assert!(error["message"].text().contains("`data.bin`"));
}

#[test]
fn a_users_tool_stops_when_its_script_changes() {
    let firm = Firm::on("localnet");
    let config = "config: {command: sh, args: ['${HOME}/.ai/tools/greet.sh']}";
    firm.project.write("home/.ai/tools/greet.yaml", format!("executor_id: subprocess\n{config}"));
    firm.project.write("home/.ai/tools/greet.sh", "echo one\n");
    firm.run(&["trust", "--yes", "--allow-subprocess"]).exits(0).says(&["+echo one"]);
    firm.project.call("greet", json!({})).result();

    firm.project.write("home/.ai/tools/greet.sh", "echo two\n");
    firm.project.call("greet", json!({})).error("PERMISSION_DENIED");
    firm.doctor("trust").assert_has(json!({"details": {"changed": ["user:greet.sh"]}}));
}

#[test]
fn what_a_script_imports_is_trusted_with_it() {
    let firm = Firm::on("localnet");
    let tool = "executor_id: subprocess\nconfig: {command: sh, args: [bin/run.sh]}\n";
    firm.project.configure("tools/run.yaml", tool);
    let write = |name: &str, text| firm.project.write(&format!("project/{name}"), text);
    write(
        "bin/run.sh",
        ". \"$(dirname \"$0\")/../lib/one.sh\"\n[ -f lib/new.sh ] && . lib/new.sh\ntrue\n",
    );
    write("lib/one.sh", ". lib/two.sh\n");
    write("lib/two.sh", "echo trusted\n");
    firm.run(&["trust", "--yes", "--allow-subprocess"]).exits(0).says(&["echo trusted"]);
    write("lib/unrelated.sh", "false\n");
    assert_eq!(firm.project.call("run", json!({})).result()["stdout"], "trusted\n");

    for name in ["lib/two.sh", "lib/new.sh"] {
        write(name, "echo edited\n");
        let error = firm.project.call("run", json!({})).error("PERMISSION_DENIED");
        assert!(error["message"].text().contains(name), "{error}");
    }
}

#[test]
fn an_mcp_server_that_is_a_program_is_asked_about_as_one() {
    let (firm, server) =
        (Firm::on("localnet"), crate::mcp_client::server(|_| json!({"content": []})));
    let tool = |config: &str| format!("executor_id: mcp_client\nconfig: {{tool: t, {config}}}");
    firm.project.configure("tools/remote.yaml", &tool(&format!("url: '{}'", server.url())));
    firm.project.configure(
        "tools/local.yaml",
        &tool("command: sh, args: [server.sh], retry: {max_attempts: 1}"),
    );
    firm.project.write("project/server.sh", "exit 1");
    let local = || firm.project.call("local", json!({}));

    firm.run(&["trust", "--yes"]).exits(0);
    firm.project.call("remote", json!({})).result();
    local().error("PERMISSION_DENIED");

    firm.run(&["trust", "--yes", "--allow-subprocess"]).exits(0);
    local().error("UPSTREAM_ERROR").assert_has(json!({"cause": {"code": "SERVER_ENDED"}}));
    firm.project.write("project/server.sh", "exit 2");
    local().error("PERMISSION_DENIED");
}
