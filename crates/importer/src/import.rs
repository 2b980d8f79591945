//! What an import is asked for, and what it gives.

use url::Url;
use wildmatch::WildMatch;

use crate::names;

/// What to import, and how.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Options {
    name: String,
    /// Goes before each tool's name.
    pub prefix: String,
    /// Patterns of names, with `*` for anything. With none, every name is chosen.
    pub only: Vec<String>,
    /// OpenAPI's tags, of which an operation must have one.
    pub tags: Vec<String>,
    /// HTTP methods, of which an operation must have one.
    pub methods: Vec<String>,
    /// Stands in place of the servers that the description names.
    pub server: Option<Url>,
    /// Where the description came from, for a server that it names by a relative URL.
    pub source: Option<Url>,
    /// The variable of a bearer token, in place of the credentials that the description names.
    pub token_variable: Option<String>,
    /// Makes the tools ones that pay, each at most this.
    pub max_amount: Option<String>,
}

/// The manifests of one API or server.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Import {
    /// What they all inherit: the server and its credentials.
    pub base: Manifest,
    /// In the order of the description.
    pub tools: Vec<Manifest>,
    /// The chosen operations that have no tool, and the optional parts that a tool lacks.
    pub skipped: Vec<Skipped>,
    /// The environment variables that they read.
    pub variables: Vec<String>,
    /// The servers that they call.
    pub servers: Vec<String>,
}

/// One file.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Manifest {
    /// The tool's id, which is to be the file's stem.
    pub id: String,
    /// Its YAML.
    pub text: String,
}

/// Something that was left out. Its text may be the description's.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Skipped {
    /// The tool's id.
    pub tool: String,
    /// Whether all of the tool was left out.
    pub is_whole: bool,
    /// Why.
    pub why: String,
}

/// Why nothing can be imported.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ImportError {
    /// It is neither JSON nor YAML.
    #[error("the description cannot be read: {0}")]
    Unreadable(String),
    /// It is past [`LARGEST_DESCRIPTION`](crate::LARGEST_DESCRIPTION).
    #[error("the description is larger than 64 MiB")]
    TooLarge,
    /// It is of the format before OpenAPI 3.
    #[error("the description is Swagger 2.0; convert it to OpenAPI 3.0 or 3.1 first")]
    Swagger,
    /// It is something else.
    #[error("this is not an OpenAPI 3.0 or 3.1 description, which has `openapi: 3.x`")]
    NotOpenApi,
    /// It does not say where to send requests.
    #[error("the description has no whole URL of a server; give one with --server")]
    NoServer,
}

impl Options {
    /// `name` names the base and its variables, so it must not come from the description.
    pub fn new(name: &str) -> Self {
        Self { name: names::tool_id(name, 40), ..Self::default() }
    }

    /// The name, as it can stand in an id or a path.
    pub fn name(&self) -> &str {
        &self.name
    }

    pub(crate) fn base_id(&self) -> String {
        format!("{}_{}api", self.name, if self.max_amount.is_some() { "paid_" } else { "" })
    }

    /// Such as `PETS_TOKEN`.
    pub(crate) fn variable(&self, suffix: &str) -> String {
        let start = if self.name.starts_with(|c: char| c.is_ascii_digit()) { "API_" } else { "" };
        format!("{start}{}_{suffix}", self.name.replace('-', "_").to_uppercase())
    }

    /// Whether any of a tool's `names` is chosen.
    pub(crate) fn chooses(&self, names: [&str; 2]) -> bool {
        let fits = |pattern: &String| {
            names.iter().any(|it| WildMatch::new_case_insensitive(pattern).matches(it))
        };
        self.only.is_empty() || self.only.iter().any(fits)
    }
}

impl Import {
    pub(crate) fn new(base: Manifest) -> Self {
        Self {
            base,
            tools: Vec::new(),
            skipped: Vec::new(),
            variables: Vec::new(),
            servers: Vec::new(),
        }
    }

    /// Notes that `tool` was left out, or a part of it.
    pub fn skip(&mut self, tool: &str, is_whole: bool, why: String) {
        self.skipped.push(Skipped { tool: tool.to_owned(), is_whole, why });
    }
}
