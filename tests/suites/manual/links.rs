//! Links between the pages, and into the repository.

use std::path::PathBuf;

use super::assert_none;
use super::page::Page;

/// The file that a relative link leads to, if there is one, and the link's anchor.
fn follow<'a>(page: &Page, link: &'a str) -> (Option<PathBuf>, &'a str) {
    let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
    let path = if file.is_empty() { page.path.clone() } else { page.path.with_file_name(file) };
    (path.canonicalize().ok(), anchor)
}

#[test]
fn every_relative_link_and_anchor_resolves() {
    let (pages, mut problems) = (Page::all(), Vec::new());
    for page in &pages {
        for link in page.links.iter().filter(|link| !link.text.contains("://")) {
            let resolves = match follow(page, &link.text) {
                (None, _) => false,
                (Some(_), "") => true,
                (Some(path), anchor) => (pages.iter().filter(|it| it.path == path))
                    .any(|target| target.anchors.iter().any(|it| it == anchor)),
            };
            if !resolves {
                problems.push(format!("{}: `{}` leads nowhere", link.at, link.text));
            }
        }
    }
    assert_none(&problems);
}

#[test]
fn the_index_leads_to_every_page() {
    let index = Page::read("docs/README.md");
    let linked = Vec::from_iter(index.links.iter().filter_map(|it| follow(&index, &it.text).0));
    let mut pages = Page::all();
    pages.retain(|page| !page.path.ends_with("README.md") && !linked.contains(&page.path));
    assert_eq!(Vec::from_iter(pages.iter().map(|page| page.path.to_str().unwrap())), [""; 0]);
}
