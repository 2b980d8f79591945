//! A project in which everything works until a scenario breaks it, with secrets planted all over.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use serde_json::{Value, json};
use solana_sdk::pubkey::Pubkey;
use tests::{Bursar, Client, Json, Project, Reply, Upstream, payment, stranger};

use crate::node::Node;

pub(crate) const POLICY: &str = "limits:\n  - {max: 1000 USDC, window: 24h}\n";
pub(crate) const CONFIG: &str = "network: localnet
wallet: ../keys/wallet.json
rpc: [{name: primary, url: '${PLANTED_RPC_URL}'}]
";

/// Each variable that a scenario's files name starts with this.
const VARIABLE_PREFIX: &str = "PLANTED_";
const TOKEN: &str = "t0ken-Qx7Lm2Vb9Rk4";
const PATH_KEY: &str = "pathK3y8Hd5Ws1Zn";
const QUERY_KEY: &str = "queryK3y6Jt0Fc3Yp";
const BACKTRACE_MARKS: [&str; 3] = ["backtrace", "panicked", ".rs:"];

pub(crate) struct Scene {
    pub(crate) project: Project,
    pub(crate) node: Node,
    pub(crate) vendor: Pubkey,
    /// The origins behind `PLANTED_RPC_URL` and `PLANTED_API_URL`, read when a server starts.
    pub(crate) rpc_origin: String,
    pub(crate) api_origin: String,
    /// The stderr of every server that has stopped.
    pub(crate) log: String,
    transcript: String,
    client: Option<Client>,
    last_call: Option<(String, Value)>,
    /// Whether the faults that pass have passed. A seller looks at it.
    pub(crate) is_healed: Arc<AtomicBool>,
}

impl Scene {
    pub(crate) fn new() -> Self {
        let (project, node) = (Project::with_policy(POLICY), Node::start());
        project.configure("bursar.yaml", CONFIG);
        let scene = Self {
            project,
            vendor: stranger(),
            rpc_origin: node.url(),
            api_origin: node.url(),
            node,
            log: String::new(),
            transcript: String::new(),
            client: None,
            last_call: None,
            is_healed: Arc::default(),
        };
        scene.write_key_file(&scene.key_file());
        scene
    }

    /// The wallet's key, as solana-keygen writes it.
    pub(crate) fn key_file(&self) -> String {
        json!(self.node.cluster.keypair().to_bytes()[..]).to_string()
    }

    pub(crate) fn write_key_file(&self, content: &str) {
        let path = self.project.write("keys/wallet.json", content);
        #[cfg(unix)]
        std::fs::set_permissions(path, std::os::unix::fs::PermissionsExt::from_mode(0o600))
            .unwrap();
    }

    pub(crate) fn tool(&self, name: &str, manifest: &str) {
        self.project.configure(&format!("tools/{name}.yaml"), manifest);
    }

    /// The binary in this scene's environment, for the operator's commands.
    pub(crate) fn bursar(&self) -> Bursar {
        let keyed = |origin| format!("{origin}/v2/{PATH_KEY}?api-key={QUERY_KEY}");
        (self.project.bursar())
            .env("PLANTED_RPC_URL", keyed(&self.rpc_origin))
            .env("PLANTED_API_URL", keyed(&self.api_origin))
            .env("PLANTED_TOKEN", TOKEN)
            .env("PLANTED_PROGRAM", self.program())
            .env("RUST_BACKTRACE", "1")
    }

    /// The running server. It starts at the first use.
    pub(crate) fn client(&mut self) -> &mut Client {
        let bursar = self.bursar().flag("--log-level", "debug");
        self.client.get_or_insert_with(|| bursar.serve())
    }

    /// Ends the server, which must still be alive and leave in good order.
    pub(crate) fn stop(&mut self) {
        if let Some(client) = self.client.take() {
            let output = client.close().exits(0);
            self.transcript += &output.stdout;
            self.log += &output.stderr;
        }
    }

    /// The error of a call that must fail.
    #[track_caller]
    pub(crate) fn fail(&mut self, tool: &str, arguments: Value) -> Value {
        self.last_call = Some((tool.to_owned(), arguments.clone()));
        self.client().call(tool, arguments).failure()
    }

    /// The tool and the arguments of the last call that had to fail.
    pub(crate) fn last_call(&self) -> (String, Value) {
        self.last_call.clone().expect("a call")
    }

    /// Every server that Bursar talks to works again. The policy and the tools stay as they are.
    pub(crate) fn heal(&mut self) {
        self.stop();
        self.node.heal();
        self.project.configure("bursar.yaml", CONFIG);
        self.rpc_origin = self.node.url();
        self.api_origin = Upstream::new(|_| Reply::of("200 OK", "{}")).url();
        self.is_healed.store(true, Ordering::SeqCst);
    }

    /// The arguments of a payment that would succeed.
    pub(crate) fn invoice(&self) -> Value {
        payment("1 USDC", self.vendor, "invoice-1")
    }

    /// The error of paying the invoice, with these changes to it.
    #[track_caller]
    pub(crate) fn fail_to_pay(&mut self, changes: Value) -> Value {
        self.fail("x402_pay", self.invoice().with(changes))
    }

    /// Pays the invoice, and returns `{"session_id": …}`.
    #[track_caller]
    pub(crate) fn settle(&mut self) -> Value {
        let invoice = self.invoice();
        let session = self.client().pay(invoice).result();
        assert_eq!(session["status"], "settled");
        json!({"session_id": session["session_id"]})
    }

    /// Opens a session for the invoice, and returns `{"session_id": …}`.
    #[track_caller]
    pub(crate) fn open(&mut self) -> Value {
        let invoice = self.invoice();
        self.client().open(invoice)
    }

    /// Stops the server, and returns the ledger's file.
    pub(crate) fn ledger(&mut self) -> PathBuf {
        self.stop();
        let mut files = self.project.files("state/ledgers").into_iter();
        files.find(|file| file.extension().is_some_and(|it| it == "sqlite")).unwrap()
    }

    /// No secret is in the log. No secret, variable name, path or backtrace reached the agent.
    pub(crate) fn assert_nothing_leaked(&self) {
        let key = self.node.cluster.keypair();
        let (bytes, base58) = (self.key_file(), key.to_base58_string());
        let spaced = bytes.replace(',', ", ");
        let secrets = [TOKEN, PATH_KEY, QUERY_KEY, &bytes[1..25], &spaced[1..30], &base58[..16]];
        for secret in secrets {
            assert!(!self.log.contains(secret), "`{secret}` is in the log:\n{}", self.log);
        }

        let (root, program) = (self.project.path(""), self.program());
        let folders = [&root, program.parent().unwrap()].map(Path::to_string_lossy);
        let private = secrets.into_iter().chain(folders.iter().map(|folder| &**folder));
        for text in private.chain([VARIABLE_PREFIX]).chain(BACKTRACE_MARKS) {
            assert!(
                !self.transcript.contains(text),
                "the agent saw `{text}`:\n{}",
                self.transcript
            );
        }
    }

    /// The one program that is sure to be on this machine: Bursar.
    fn program(&self) -> PathBuf {
        self.project.bursar().command(&[]).get_program().into()
    }
}
