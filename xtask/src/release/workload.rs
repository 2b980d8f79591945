//! What servers do most: calls of an HTTP tool, alone and as a step, payments on the sandbox, and
//! requests to a node.

mod upstream;

use std::fs::File;
use std::io::{BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};
use xshell::{Cmd, Shell, TempDir, cmd};

const POLICY: &str = "\
limits: [{max: 1 USDC}, {max: 500 USDC, window: 24h}, {max: 500 USDC, window: month, each: agent}]
hosts: {allow: [seller.sandbox.test, 127.0.0.1]}
rate_limits: {payments: 100000/s, tool_calls: 100000/s}
";
const VENDOR: &str = "SandboxVendor111111111111111111111111111111";

type Call = (&'static str, Value);

/// A project in which a binary can be watched at work.
pub(super) struct Workload {
    sh: Shell,
    home: TempDir,
    binary: PathBuf,
    upstream: String,
}

impl Workload {
    pub(super) fn new(binary: &Path) -> Result<Self> {
        let sh = Shell::new()?;
        let home = sh.create_temp_dir()?;
        sh.change_dir(sh.create_dir(home.path().join("project"))?);
        sh.write_file(".ai/policy.yaml", POLICY)?;
        let parameters = "parameters:\n  - {name: item, type: string, required: true}\n";
        let upstream = upstream::start()?;
        let url = format!("{upstream}/items/{{item}}?all=true");
        let look_up = format!("executor_id: http_client\nconfig:\n  url: \"{url}\"\n");
        let step = r#"{id: part, tool: look_up, with: {item: "{item}"}}"#;
        let steps = format!(
            "executor_id: steps\nconfig:\n  steps: [{step}]\n  result: \"{{steps.part}}\"\n"
        );
        sh.write_file(".ai/tools/look_up.yaml", look_up + parameters)?;
        sh.write_file(".ai/tools/check_stock.yaml", steps + parameters)?;
        cmd!(sh, "{binary} wallet new ../wallet.json")
            .env_clear()
            .env("HOME", home.path())
            .quiet()
            .read()?;
        Ok(Self { sh, home, binary: binary.to_owned(), upstream })
    }

    /// The files that a binary built with `-Cprofile-generate` writes as it does the work.
    pub(super) fn branch_counts(&self) -> Result<Vec<PathBuf>> {
        let (sh, binary) = (&self.sh, &self.binary);
        let serve = |(flags, calls)| self.serve(cmd!(sh, "{binary} serve").args(flags), calls);
        // So that the loops of a start count as hot too.
        (0..20).try_for_each(|_| serve((Vec::new(), Vec::new())))?;
        self.jobs(5000, 300).into_iter().try_for_each(serve)?;
        Ok(sh.read_dir("counts")?)
    }

    /// What callgrind writes, for each kind of work.
    pub(super) fn call_graphs(&self) -> Result<Vec<String>> {
        let (sh, binary) = (&self.sh, &self.binary);
        let flags = ["--quiet", "--demangle=no", "--compress-strings=no"];
        let watch = |(network, calls)| {
            let tool = ["--tool=callgrind", "--callgrind-out-file=graph"];
            self.serve(
                cmd!(sh, "valgrind {tool...} {flags...} {binary} serve").args(network),
                calls,
            )?;
            Ok(sh.read_file("graph")?)
        };
        self.jobs(50, 10).into_iter().map(watch).collect()
    }

    /// The flags and the calls of one server for each kind of work.
    fn jobs(&self, calls: u32, sales: u32) -> [(Vec<&str>, Vec<Call>); 3] {
        let node = ["--network=localnet", "--wallet=../wallet.json", "--rpc-url", &self.upstream];
        // The sandbox takes no connection, so these stand for a payment's requests.
        let balances = (0..4 * sales).map(|_| ("x402_query_balance", json!({})));
        [
            (Vec::new(), look_ups(calls)),
            (Vec::new(), payments(sales, &self.upstream)),
            (node.into(), balances.collect()),
        ]
    }

    fn serve(&self, command: Cmd<'_>, calls: Vec<Call>) -> Result<()> {
        let (mut command, home) = (Command::from(command), self.home.path());
        command.env_clear().env("HOME", home).env("PATH", self.sh.var("PATH")?);
        command
            .env("LLVM_PROFILE_FILE", "counts/%m.profraw")
            .stderr(File::create(home.join("log"))?);
        let mut server = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
        let (mut input, output) =
            server.stdin.take().zip(server.stdout.take()).context("no pipes")?;
        let mut answers = BufReader::new(output).lines();

        let client = json!({"name": "release", "version": "1"});
        let hello =
            json!({"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": client});
        let call = |(name, it)| ("tools/call", json!({"name": name, "arguments": it}));
        let opening = [("initialize", hello), ("tools/list", json!({}))];
        for (method, params) in opening.into_iter().chain(calls.into_iter().map(call)) {
            let request = json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params});
            input.write_all(format!("{request}\n").as_bytes())?;
            let answer: Value =
                serde_json::from_str(&answers.next().context("The server has ended")??)?;
            let result = &answer["result"];
            ensure!(result.is_object() && result["isError"] != true, "{request} got {answer}");
            if method == "initialize" {
                let done = json!({"jsonrpc": "2.0", "method": "notifications/initialized"});
                input.write_all(format!("{done}\n").as_bytes())?;
            }
        }
        drop(input);
        ensure!(server.wait()?.success(), "The server failed");
        Ok(())
    }
}

fn look_ups(count: u32) -> Vec<Call> {
    let both = |number| {
        ["look_up", "check_stock"].map(|tool| (tool, json!({"item": format!("item-{number}")})))
    };
    (0..count).flat_map(both).collect()
}

/// So many transfers, purchases and rows of a batch. The sandbox's seller takes no connection, so as
/// many fetches go to `upstream`.
fn payments(count: u32, upstream: &str) -> Vec<Call> {
    let row = |units: u32| json!({"amount": format!("0.{units:06} USDC"), "recipient": VENDOR});
    let each = |number| {
        let (mut transfer, url) = (row(number), "https://seller.sandbox.test/forecast");
        transfer["idempotency_key"] = format!("pay-{number}").into();
        let purchase = json!({"url": url, "idempotency_key": format!("buy-{number}")});
        let free = json!({"url": upstream, "idempotency_key": format!("get-{number}")});
        [("x402_pay", transfer), ("x402_fetch", purchase), ("x402_fetch", free)]
    };
    let rows = Vec::from_iter((count + 1..=2 * count).map(row));
    let batch = ("x402_pay_batch", json!({"idempotency_key": "batch", "payments": rows}));
    (1..=count).flat_map(each).chain([batch]).collect()
}
