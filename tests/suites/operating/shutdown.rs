//! A payment is interrupted just before it is signed, and must be made all the same.

use std::io::Write;
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::process::{Child, Stdio};

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use serde_json::{Value, json};

use super::{Mood, ONE_SOL, Shop, eventually};

type Interruption = fn(&mut Child);

const OF_ANY_PROCESS: [Interruption; 4] = [
    |child| signal(child, Signal::SIGTERM),
    |child| signal(child, Signal::SIGINT),
    |child| signal(child, Signal::SIGHUP),
    |child| drop(child.stdout.take()),
];

fn signal(child: &Child, signal: Signal) {
    kill(Pid::from_raw(child.id().try_into().unwrap()), signal).unwrap();
}

fn send(child: &mut Child, mut message: Value) {
    message["jsonrpc"] = "2.0".into();
    writeln!(child.stdin.as_mut().unwrap(), "{message}").unwrap();
}

fn spawn(shop: &Shop, arguments: &[&str]) -> Child {
    let mut command = shop.bursar().command(arguments);
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap()
}

fn survives(interrupt: Interruption, start: impl Fn(&Shop) -> Child) {
    let shop = Shop::new();
    shop.node.set(Mood::Stalls);
    let mut child = start(&shop);
    shop.node.wait_for_stall();
    interrupt(&mut child);
    shop.node.set(Mood::Honest);
    // Waiting closes stdin, so a server that is still running stops too.
    assert!(child.wait().unwrap().code().is_some());

    assert_eq!(shop.paid(), (ONE_SOL, 1));
    shop.run(&["reconcile"]).exits(0).says(&["No payment is under way"]);
}

#[test]
fn call_finishes_its_payment() {
    for interrupt in OF_ANY_PROCESS {
        survives(interrupt, |shop| spawn(shop, &["call", "x402_pay", &shop.invoice().to_string()]));
    }
}

#[test]
fn serve_finishes_its_payment() {
    let of_a_server: [Interruption; 2] = [
        |child| drop(child.stdin.take()),
        |child| {
            send(child, json!({"method": "notifications/cancelled", "params": {"requestId": 2}}))
        },
    ];
    for interrupt in OF_ANY_PROCESS.into_iter().chain(of_a_server) {
        survives(interrupt, |shop| {
            let mut server = spawn(shop, &["serve"]);
            let client = json!({"name": "black-box", "version": "1"});
            let hello =
                json!({"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": client});
            send(&mut server, json!({"id": 1, "method": "initialize", "params": hello}));
            send(&mut server, json!({"method": "notifications/initialized"}));
            let call = json!({"name": "x402_pay", "arguments": shop.invoice()});
            send(&mut server, json!({"id": 2, "method": "tools/call", "params": call}));
            server
        });
    }
}

#[test]
fn watch_reconciles_until_it_is_stopped_though_nobody_reads_its_log() {
    let (shop, (_unread, mut log)) = (Shop::new(), UnixStream::pair().unwrap());
    log.set_nonblocking(true).unwrap();
    while log.write(&[0; 1024]).is_ok() {}
    log.set_nonblocking(false).unwrap();
    let mut command = shop.bursar().command(&["reconcile", "--watch"]);
    let mut watcher = command.stderr(OwnedFd::from(log)).spawn().unwrap();
    shop.lose_payment();
    eventually(|| shop.paid() == (ONE_SOL, 1));
    signal(&watcher, Signal::SIGTERM);
    assert!(watcher.wait().unwrap().success());
}

#[test]
fn a_server_under_nohup_outlives_a_hangup() {
    use std::io::{BufRead, BufReader};

    let project = tests::Project::new();
    let serve = project.bursar().command(&["serve"]);
    let mut command = std::process::Command::new("nohup");
    command
        .arg(serve.get_program())
        .args(serve.get_args())
        .current_dir(serve.get_current_dir().unwrap());
    command.envs(serve.get_envs().filter_map(|(name, value)| Some((name, value?))));
    let mut child =
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    let mut answers = BufReader::new(child.stdout.take().unwrap()).lines();

    for id in 0..20 {
        send(&mut child, json!({"id": id, "method": "ping"}));
        assert!(answers.next().is_some(), "it has stopped");
        signal(&child, Signal::SIGHUP);
        std::thread::sleep(std::time::Duration::from_millis(10));
    }
    drop(child.stdin.take());
    child.wait().unwrap();
}
