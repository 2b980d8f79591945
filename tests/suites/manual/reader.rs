//! Someone who follows a page from top to bottom, in an empty folder with an empty home.
//!
//! | Fence | The reader |
//! |---|---|
//! | `sh` | Runs each line in a shell. It must succeed, or fail if it ends in `# refused`. |
//! | `yaml` | Saves it in the file that its first line names |
//! | `json`, `text` | Compares it with what the last command printed |
//! | Any language, then `elsewhere` | Skips it |
//! | Any language, then a file's name | Saves it in that file |

use std::env;
use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Child, Command, Stdio};

use regex::Regex;
use serde_json::Value;
use tests::Project;

use super::page::{Block, Page};

/// The words that stand for an id, which the reader copies from the last output that had one.
const COPIED: [(&str, &str); 2] = [("TOKEN", r"appr_\w+"), ("BUDGET", r"budget_[0-9a-f]{24}")];
/// Ids, times and the sandbox's addresses.
const VARIES: &str = r"(req|sess|appr|batch|budget)_[0-9a-f]{16,}|\d{4}-[\d:T-]+Z|\w{43,44}";

struct Reader<'a> {
    project: &'a Project,
    /// What each command has written to stdout.
    outputs: Vec<String>,
    servers: Vec<Server>,
}

/// A command that was left running with `&`.
struct Server(Child);

impl Drop for Server {
    fn drop(&mut self) {
        _ = self.0.kill();
        _ = self.0.wait();
    }
}

/// Follows a page, and returns the project as it left it.
pub(super) fn follow(page: &str) -> Project {
    let project = Project::new();
    let mut reader = Reader { project: &project, outputs: Vec::new(), servers: Vec::new() };
    for block in &Page::read(page).blocks {
        reader.take(block);
    }
    drop(reader);
    project
}

impl Reader<'_> {
    fn take(&mut self, block: &Block) {
        match (block.language.as_str(), block.tag.as_str()) {
            (_, "elsewhere") => {}
            ("sh", "") => block.text.lines().for_each(|line| self.run(line, &block.at)),
            ("yaml", "") => self.save(block.file().unwrap(), block),
            (_, "") => assert_shows(block, self.outputs.last().unwrap()),
            (_, file) => self.save(file, block),
        }
    }

    fn save(&self, file: &str, block: &Block) {
        self.project.write(&format!("project/{file}"), &block.text);
    }

    fn run(&mut self, line: &str, at: &str) {
        if let Some(server) = line.strip_suffix(" &") {
            self.start(server, at);
            return;
        }
        let output = self.shell(line).output().unwrap();
        let [stdout, stderr] =
            [output.stdout, output.stderr].map(|it| String::from_utf8(it).unwrap());
        let status = i32::from(line.ends_with("# refused"));
        assert_eq!(output.status.code(), Some(status), "{at}: {line}\n{stdout}\n{stderr}");
        self.outputs.push(stdout);
    }

    /// Starts a server on free ports in place of the page's, and waits until it listens.
    fn start(&mut self, line: &str, at: &str) {
        let line = Regex::new(r":840\d").unwrap().replace_all(line, ":0").into_owned();
        let mut shell = self.shell(&format!("exec {line}"));
        let mut server = Server(shell.stderr(Stdio::piped()).spawn().unwrap());
        let listens = (BufReader::new(server.0.stderr.as_mut().unwrap()).lines())
            .any(|logged| logged.unwrap().contains("serving MCP over HTTP"));
        assert!(listens, "{at}: `{line}` did not start");
        self.servers.push(server);
    }

    /// A shell in the harness's environment, in which `bursar` is the built binary.
    fn shell(&self, line: &str) -> Command {
        let mut line = line.to_owned();
        for (word, id) in COPIED {
            let id = Regex::new(id).unwrap();
            if let Some(found) = self.outputs.iter().rev().find_map(|output| id.find(output)) {
                line = line.replace(word, found.as_str());
            }
        }
        let bursar = self.project.unconfigured().command(&[]);
        let built = Path::new(bursar.get_program()).parent().unwrap();
        let path = format!("{}:{}", built.display(), env::var("PATH").unwrap());
        let mut shell = Command::new("/bin/sh");
        shell.arg("-c").arg(line).current_dir(self.project.path("project")).stdin(Stdio::null());
        shell.env_clear().env("PATH", path).env("HOME", self.project.path("home"));
        shell.env("BURSAR_STATE_DIR", self.project.path("state"));
        shell
    }
}

/// A page may shorten an output: JSON by leaving out fields, and text by leaving out lines.
fn assert_shows(block: &Block, printed: &str) {
    let varies = Regex::new(VARIES).unwrap();
    let [shown, printed] =
        [block.text.as_str(), printed].map(|text| varies.replace_all(text, "…").into_owned());
    let is_shown = if block.language == "json" {
        let [shown, printed] =
            [&shown, &printed].map(|text| serde_json::from_str::<Value>(text).unwrap());
        has(&printed, &shown)
    } else {
        let mut lines = printed.lines();
        let mut wanted = shown.lines().filter(|line| !line.is_empty());
        wanted.all(|line| lines.any(|it| it.split_whitespace().eq(line.split_whitespace())))
    };
    assert!(is_shown, "{}:\n{shown}\nis not in\n{printed}", block.at);
}

fn has(whole: &Value, part: &Value) -> bool {
    match part.as_object() {
        Some(fields) => {
            fields.iter().all(|(name, part)| whole.get(name).is_some_and(|it| has(it, part)))
        }
        None => whole == part,
    }
}
