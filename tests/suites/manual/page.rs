//! A page of Markdown, as the parts of it that can be checked.

use std::fs;
use std::path::{Path, PathBuf};

use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag, TagEnd};

pub(super) const ROOT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/..");

pub(super) struct Page {
    pub(super) path: PathBuf,
    /// The anchors of its headings.
    pub(super) anchors: Vec<String>,
    pub(super) blocks: Vec<Block>,
    /// The code that is written inside sentences and tables.
    pub(super) spans: Vec<Located>,
    /// The targets of its links and images.
    pub(super) links: Vec<Located>,
}

pub(super) struct Located {
    /// `file:line`.
    pub(super) at: String,
    pub(super) text: String,
}

/// A fenced block of code.
pub(super) struct Block {
    pub(super) at: String,
    pub(super) text: String,
    pub(super) language: String,
    /// The heading of the second level that it is under.
    pub(super) section: String,
}

impl Block {
    /// The file that its first line names in a comment.
    pub(super) fn file(&self) -> Option<&str> {
        let name = self.text.lines().next()?.strip_prefix("# ")?;
        Some(name).filter(|name| name.ends_with(".yaml") && !name.contains(' '))
    }
}

impl Page {
    pub(super) fn all() -> Vec<Self> {
        let docs = fs::read_dir(Path::new(ROOT).join("docs")).unwrap().flatten();
        let docs = docs.map(|entry| format!("docs/{}", entry.file_name().display()));
        let readmes = ["README.md", "crates/bursar/python/README.md"].map(String::from);
        docs.filter(|name| name.ends_with(".md")).chain(readmes).map(|it| Self::read(&it)).collect()
    }

    pub(super) fn read(name: &str) -> Self {
        let path = Path::new(ROOT).join(name).canonicalize().unwrap();
        let source = fs::read_to_string(&path).unwrap();
        let mut page = Self { path, anchors: vec![], blocks: vec![], spans: vec![], links: vec![] };
        // The words since the last heading or block began.
        let (mut words, mut section, mut language) = (String::new(), String::new(), String::new());
        for (event, range) in Parser::new_ext(&source, Options::ENABLE_TABLES).into_offset_iter() {
            let at = || format!("{name}:{}", source[..range.start].matches('\n').count() + 1);
            match event {
                Event::Start(Tag::Heading { .. }) => words.clear(),
                Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(info))) => {
                    words.clear();
                    language = info.into();
                }
                Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) => {
                    page.links.push(Located { at: at(), text: dest_url.into() });
                }
                Event::Text(text) => words += &text,
                Event::Code(code) => {
                    words += &code;
                    page.spans.push(Located { at: at(), text: code.into() });
                }
                Event::End(TagEnd::Heading(level)) => {
                    page.anchors.push(anchor(&words));
                    if level as u8 == 2 {
                        section.clone_from(&words);
                    }
                }
                Event::End(TagEnd::CodeBlock) => page.blocks.push(Block {
                    at: at(),
                    text: words.clone(),
                    language: std::mem::take(&mut language),
                    section: section.clone(),
                }),
                _ => {}
            }
        }
        page
    }
}

/// Every block of every page that is in `language`.
pub(super) fn blocks(language: &str) -> Vec<Block> {
    let all = Page::all().into_iter().flat_map(|page| page.blocks);
    all.filter(|block| block.language == language).collect()
}

/// As GitHub derives it from a heading.
fn anchor(heading: &str) -> String {
    let words = heading.to_lowercase().replace(' ', "-");
    words.chars().filter(|c| c.is_alphanumeric() || ['-', '_'].contains(c)).collect()
}
