//! Unknown words that are probably slips.

use config_file::did_you_mean;

/// Help for a word that is a slip or two from a known one. It is stricter than [`did_you_mean`],
/// because such a word keeps its file from loading.
pub(crate) fn misspelling<'a>(
    word: &str,
    known: impl IntoIterator<Item = &'a str>,
) -> Option<String> {
    let slips = if word.len() > 4 { 2 } else { 1 };
    let is_close =
        |known: &&str| strsim::osa_distance(&word.to_lowercase(), &known.to_lowercase()) <= slips;
    did_you_mean(word, known.into_iter().filter(is_close))
}
