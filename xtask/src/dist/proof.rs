//! A binary at work on its own: outside the checkout, with an empty home and no variable.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};
use xshell::{Shell, cmd};

/// Checks and unpacks the archive with the system's tools, as a user would. `binary` is inside it.
pub(super) fn of_archive(archive: &Path, checksum: &Path, binary: &Path) -> Result<()> {
    let sh = Shell::new()?;
    let folder = sh.create_temp_dir()?;
    sh.change_dir(folder.path());
    sh.copy_file(archive, ".")?;
    cmd!(sh, "sha256sum -c {checksum}").run()?;
    cmd!(sh, "tar -xzf {archive}").run()?;
    of_binary(&folder.path().join(binary))
}

/// Installs the wheel in a new environment. Its client must find its binary with no `PATH`.
pub(super) fn of_wheel(wheel: &Path) -> Result<()> {
    const PAY: &str = "import asyncio, bursar
async def pay():
    async with bursar.X402Provider() as provider:
        print((await provider.pay('1 USDC', 'vendor@example.com', idempotency_key='one')).paid)
asyncio.run(pay())";
    let sh = Shell::new()?;
    let folder = sh.create_temp_dir()?;
    sh.change_dir(folder.path());
    let (programs, home) = (folder.path().join("venv/bin"), sh.create_dir("home")?);
    cmd!(sh, "python3 -m venv venv").run()?;
    cmd!(sh, "{programs}/pip install --quiet --no-compile {wheel}").run()?;
    of_binary(&programs.join("bursar"))?;
    cmd!(sh, "{programs}/bursar init").env_clear().env("HOME", &home).read()?;
    let paid =
        cmd!(sh, "{programs}/python -c {PAY}").quiet().env_clear().env("HOME", &home).read()?;
    ensure!(paid == "True", "The wheel's client did not pay: {paid}");
    Ok(())
}

/// Installs the package with no registry, and runs the command that npm has linked.
pub(super) fn of_npm_package(package: &Path) -> Result<()> {
    let sh = Shell::new()?;
    let folder = sh.create_temp_dir()?;
    sh.change_dir(folder.path());
    let install = cmd!(sh, "npm install --silent --offline --no-audit --prefix . {package}");
    install.env("HOME", sh.create_dir("home")?).run()?;
    of_binary(&folder.path().join("node_modules/.bin/bursar"))
}

pub(super) fn of_binary(binary: &Path) -> Result<()> {
    let sh = Shell::new()?;
    let folder = sh.create_temp_dir()?;
    let home = sh.create_dir(folder.path().join("home"))?;
    sh.change_dir(sh.create_dir(folder.path().join("project"))?);
    let bursar = |arguments: &[&str]| {
        cmd!(sh, "{binary} {arguments...} --log-level warn").env_clear().env("HOME", &home)
    };

    let tour = bursar(&["demo"]).read()?;
    ensure!(tour.contains("settled"), "The demo paid nothing:\n{tour}");
    bursar(&["init"]).read()?;

    // The server answers all that it has read before it stops at the end of its input.
    let answers = bursar(&["serve"]).stdin(conversation()).read()?;
    let answers = answers.lines().map(serde_json::from_str).collect::<Result<Vec<Value>, _>>()?;
    let result = |id: &str| {
        let answer = answers.iter().find(|answer| answer["id"] == id);
        answer.and_then(|it| it.get("result")).with_context(|| format!("No `{id}` in {answers:?}"))
    };
    let tools = result("list")?["tools"].as_array().context("The list has no tools")?;
    ensure!(tools.iter().any(|tool| tool["name"] == "pay_vendor"), "`pay_vendor` is not listed");
    let payment = &result("pay")?["structuredContent"];
    ensure!(payment["result"]["paid"] == true, "The payment was not made: {payment}");

    let balance: Value = serde_json::from_str(&bursar(&["call", "x402_query_balance"]).read()?)?;
    ensure!(balance["result"]["balances"]["USDC"] == "49995.98 USDC", "It now has {balance}");
    eprintln!("dist: {} ran the demo, listed {} tools and paid", binary.display(), tools.len());
    Ok(())
}

fn conversation() -> String {
    let hello = json!({
        "protocolVersion": "2025-11-25",
        "capabilities": {},
        "clientInfo": {"name": "dist", "version": "1"},
    });
    let payment = json!({"amount": "4.02 USDC", "idempotency_key": "first"});
    let call = json!({"name": "pay_vendor", "arguments": payment});
    let messages = [
        json!({"jsonrpc": "2.0", "id": "hello", "method": "initialize", "params": hello}),
        json!({"jsonrpc": "2.0", "method": "notifications/initialized"}),
        json!({"jsonrpc": "2.0", "id": "list", "method": "tools/list"}),
        json!({"jsonrpc": "2.0", "id": "pay", "method": "tools/call", "params": call}),
    ];
    messages.map(|message| format!("{message}\n")).concat()
}
