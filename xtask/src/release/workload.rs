//! What servers do most, under callgrind: calls of an HTTP tool, and payments on the sandbox.

use std::io::{self, BufRead, BufReader, Write};
use std::net::TcpListener;
use std::path::Path;
use std::process::{Command, Stdio};
use std::thread;

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};
use xshell::{Shell, cmd};

/// One for each kind of work.
pub(super) fn profiles(binary: &Path) -> Result<[String; 2]> {
    let sh = Shell::new()?;
    let home = sh.create_temp_dir()?;
    sh.change_dir(sh.create_dir(home.path().join("project"))?);
    cmd!(sh, "{binary} init").env_clear().env("HOME", home.path()).read()?;
    let tool = json!({
        "executor_id": "http_client",
        "config": {"url": format!("{}/{{item}}?all=true", upstream()?)},
        "parameters": [{"name": "item", "type": "string", "required": true}],
    });
    sh.write_file(".ai/tools/look_up.yaml", tool.to_string())?;

    let look_ups = (0..50).map(|number| ("look_up", json!({"item": format!("item-{number}")})));
    let payments = (1..=10).flat_map(|number| {
        let key = |kind| format!("{kind}-{number}");
        let transfer =
            json!({"amount": format!("0.{number:02} USDC"), "idempotency_key": key("pay")});
        let purchase =
            json!({"url": "https://seller.sandbox.test/forecast", "idempotency_key": key("buy")});
        [("pay_vendor", transfer), ("x402_fetch", purchase)]
    });
    Ok([profile(&sh, binary, home.path(), look_ups)?, profile(&sh, binary, home.path(), payments)?])
}

fn profile(
    sh: &Shell,
    binary: &Path,
    home: &Path,
    calls: impl Iterator<Item = (&'static str, Value)>,
) -> Result<String> {
    let flags =
        ["--quiet", "--demangle=no", "--compress-strings=no", "--callgrind-out-file=profile"];
    let mut command =
        Command::from(cmd!(sh, "valgrind --tool=callgrind {flags...} {binary} serve"));
    command.env_clear().env("HOME", home).env("PATH", sh.var("PATH")?);
    command.stderr(std::fs::File::create(home.join("log"))?);
    let mut server = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
    let (mut input, output) = server.stdin.take().zip(server.stdout.take()).context("no pipes")?;
    let mut answers = BufReader::new(output).lines();

    let client = json!({"name": "release", "version": "1"});
    let hello = json!({"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": client});
    let calls = calls.map(|(name, it)| ("tools/call", json!({"name": name, "arguments": it})));
    for (method, params) in
        [("initialize", hello), ("tools/list", json!({}))].into_iter().chain(calls)
    {
        let request = json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params});
        input.write_all(format!("{request}\n").as_bytes())?;
        let answer: Value =
            serde_json::from_str(&answers.next().context("The server has ended")??)?;
        let result = &answer["result"];
        ensure!(result.is_object() && result["isError"] != true, "{request} got {answer}");
        if method == "initialize" {
            writeln!(
                input,
                "{}",
                json!({"jsonrpc": "2.0", "method": "notifications/initialized"})
            )?;
        }
    }
    drop(input);
    ensure!(server.wait()?.success(), "The server failed");
    Ok(sh.read_file("profile")?)
}

/// The URL of a server on loopback that answers every request with the same JSON.
fn upstream() -> Result<String> {
    const BODY: &str = r#"{"name": "bolt", "sizes": [4, 6], "in_stock": true}"#;
    let listener = TcpListener::bind("127.0.0.1:0")?;
    let url = format!("http://{}", listener.local_addr()?);
    let head = "HTTP/1.1 200 OK\r\ncontent-type: application/json\r\ncontent-length";
    let reply = format!("{head}: {}\r\n\r\n{BODY}", BODY.len());
    thread::spawn(move || -> io::Result<()> {
        loop {
            let (stream, _) = listener.accept()?;
            for _ in BufReader::new(&stream).lines().map_while(Result::ok).filter(String::is_empty)
            {
                (&stream).write_all(reply.as_bytes())?;
            }
        }
    });
    Ok(url)
}
