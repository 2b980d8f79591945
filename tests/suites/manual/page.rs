//! A page of Markdown, as the parts of it that can be checked.

use std::fs;
use std::path::{Path, PathBuf};

use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag, TagEnd};
use walkdir::WalkDir;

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
    /// What follows the language on its fence.
    pub(super) tag: String,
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
        let others = ["README.md", "CHANGELOG.md", "crates/bursar/python/README.md"];
        let names = names_under("docs").into_iter().chain(others.map(String::from));
        names.map(|name| Self::read(&name)).collect()
    }

    pub(super) fn read(name: &str) -> Self {
        let path = Path::new(ROOT).join(name).canonicalize().unwrap();
        let source = fs::read_to_string(&path).unwrap();
        let mut page = Self { path, anchors: vec![], blocks: vec![], spans: vec![], links: vec![] };
        // The words since the last heading or block began.
        let (mut words, mut fence) = (String::new(), String::new());
        for (event, range) in Parser::new_ext(&source, Options::ENABLE_TABLES).into_offset_iter() {
            let at = || format!("{name}:{}", source[..range.start].matches('\n').count() + 1);
            match event {
                Event::Start(Tag::Heading { .. }) => words.clear(),
                Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(info))) => {
                    words.clear();
                    fence = info.into();
                }
                Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) => {
                    page.links.push(Located { at: at(), text: dest_url.into() });
                }
                Event::Text(text) => words += &text,
                Event::Code(code) => {
                    words += &code;
                    page.spans.push(Located { at: at(), text: code.into() });
                }
                Event::End(TagEnd::Heading(_)) => page.anchors.push(anchor(&words)),
                Event::End(TagEnd::CodeBlock) => {
                    let info = std::mem::take(&mut fence);
                    let (language, tag) = info.split_once(' ').unwrap_or((info.as_str(), ""));
                    page.blocks.push(Block {
                        at: at(),
                        text: words.clone(),
                        language: language.into(),
                        tag: tag.into(),
                    });
                }
                _ => {}
            }
        }
        page
    }
}

/// The pages in a folder of the repository and below it, by their paths from its root.
pub(super) fn names_under(folder: &str) -> Vec<String> {
    let entries = WalkDir::new(Path::new(ROOT).join(folder)).sort_by_file_name().into_iter();
    let paths = entries.map(|entry| entry.unwrap().into_path());
    let pages = paths.filter(|path| path.extension().is_some_and(|kind| kind == "md"));
    pages.map(|path| path.strip_prefix(ROOT).unwrap().display().to_string()).collect()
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
