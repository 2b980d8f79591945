//! A page of a catalogue, as x402's discovery API gives it.

use crate::object::Object;
use crate::{Challenge, Headers};

const MOST_ENTRIES: usize = 1000;
const URL_BYTES: usize = 2048;

/// Something that a catalogue says is for sale over HTTP. The seller's own challenge may differ.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Entry {
    /// Where, in at most 2 KiB of printable ASCII.
    pub url: String,
    /// Its offers and its description.
    pub challenge: Challenge,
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

    fn read(json: &str) -> Option<Self> {
        let entry = Object::parse(json).ok()?;
        let is_fit =
            |url: &String| url.len() <= URL_BYTES && url.bytes().all(|it| it.is_ascii_graphic());
        let url = entry.text("resource").filter(is_fit)?;
        let is_http = entry.text("type").is_none_or(|kind| kind == "http");
        let challenge =
            Challenge::read(&Headers::new(), json.as_bytes()).ok().filter(|_| is_http)?;
        Some(Self { url, challenge })
    }
}
