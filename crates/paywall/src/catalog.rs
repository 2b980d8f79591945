//! A page of a catalogue, as x402's discovery API gives it.

use crate::object::Object;
use crate::{Challenge, Headers};

const MOST_ENTRIES: usize = 1000;
const URL_BYTES: usize = 2048;

/// Something that a catalogue says is for sale. The seller's own challenge may differ.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Entry {
    /// Where, in at most 2 KiB of printable ASCII.
    pub url: String,
    /// The tool to call there, if that is an MCP server.
    pub tool: Option<String>,
    /// Its offers and its description.
    pub challenge: Challenge,
    /// The seller's name and its tags, for searching.
    keywords: String,
}

impl Entry {
    /// The entries in a list or in a search's results, without those that cannot be read, and how
    /// many there were in all. `None` if `body` is no such page.
    pub fn read_all(body: &[u8]) -> Option<(Vec<Self>, usize)> {
        let page = Object::parse(body).ok()?;
        let items = page.items("items").or_else(|| page.items("resources"))?;
        Some((
            items.iter().take(MOST_ENTRIES).filter_map(|json| Self::read(json)).collect(),
            items.len(),
        ))
    }

    /// Whether it has every word of `query`, in any letter case.
    pub fn mentions(&self, query: &str) -> bool {
        let (description, tool) = (self.challenge.description().text, self.tool.as_deref());
        let parts =
            [&self.url, &self.keywords, tool.unwrap_or_default(), &description.unwrap_or_default()];
        let text = parts.join(" ").to_lowercase();
        query.to_lowercase().split_whitespace().all(|word| text.contains(word))
    }

    fn read(json: &str) -> Option<Self> {
        let entry = Object::parse(json).ok()?;
        let is_fit =
            |url: &String| url.len() <= URL_BYTES && url.bytes().all(|it| it.is_ascii_graphic());
        let url = entry.text("resource").filter(is_fit)?;
        let tool = match entry.text("type").as_deref() {
            None | Some("http") => None,
            Some("mcp") => {
                let input = entry.within(&["extensions", "bazaar", "info", "input"])?;
                Some(input.text("toolName").filter(is_fit)?)
            }
            Some(_) => return None,
        };
        let keywords =
            ["serviceName", "tags"].map(|key| entry.raw(key).unwrap_or_default()).join(" ");
        let challenge = Challenge::read(&Headers::new(), json.as_bytes()).ok()?;
        Some(Self { url, tool, challenge, keywords })
    }
}
