//! What a search takes for a word, and which sessions it finds.

use policy::Memo;
use serde_json::Value;
use unicode_normalization::UnicodeNormalization;

use crate::Session;

/// Words are indexed in blocks of this many sessions, so that new ones go into a few pages that are
/// in memory however large the ledger is. It is part of the ledger's format.
pub(crate) const BLOCK: i64 = 16_384;

/// Of one session's own fields. Its URL comes last, and so is what a very long one loses.
const MOST_WORDS: usize = 256;
/// Of its metadata, beyond those.
const MOST_WORDS_OF_METADATA: usize = 48;
/// The index is asked for so many of a search's words. The rest are compared with what it finds.
const MOST_WORDS_SOUGHT: usize = 8;
/// The index has only so much of a word. The rest is compared with what it finds.
const INDEXED_CHARS: usize = 12;

const ACCENTS: std::ops::RangeInclusive<char> = '\u{300}'..='\u{36f}';

/// The terms that spaces set apart, each as its words: `INV-7` is one term of two.
pub(crate) struct Search(Vec<Vec<String>>);

impl Search {
    pub(crate) fn new(text: &str) -> Self {
        Self(text.split_whitespace().map(split).filter(|term| !term.is_empty()).collect())
    }

    /// What to look up in the index.
    pub(crate) fn words(&self) -> Vec<String> {
        distinct(self.0.iter().flatten().cloned(), MOST_WORDS_SOUGHT)
    }

    /// Whether the index will find a session that is not in it yet.
    pub(crate) fn is_in_index_of(&self, session: &Session) -> bool {
        let indexed = words_of(session);
        self.words().iter().all(|word| indexed.contains(word))
    }

    /// Whether each term's words stand together in one of the session's fields.
    pub(crate) fn finds(&self, session: &Session) -> bool {
        let texts = [own_texts(session), metadata_texts(session)].concat();
        let fields = Vec::from_iter(texts.iter().map(|text| split(text)));
        self.0
            .iter()
            .all(|term| fields.iter().any(|it| it.windows(term.len()).any(|run| run == term)))
    }
}

pub(crate) fn words_of(session: &Session) -> Vec<String> {
    let words = |texts: Vec<String>| texts.into_iter().flat_map(|text| split(&text));
    let own = distinct(words(own_texts(session)), MOST_WORDS);
    let most = own.len() + MOST_WORDS_OF_METADATA;
    distinct(own.into_iter().chain(words(metadata_texts(session))), most)
}

fn own_texts(session: &Session) -> Vec<String> {
    let (terms, request) = (&session.terms, session.terms.kind.request());
    let texts = [
        Some(terms.recipient.as_str()),
        Some(session.agent.as_str()),
        terms.reference.as_deref(),
        terms.public_memo().map(Memo::as_str),
        request.map(|purchase| purchase.host.as_str()),
        session.tools.first().map(String::as_str),
        session.key.as_ref().map(|key| key.as_str()),
        terms.purpose.as_deref(),
    ];
    let url = request
        .map(|it| percent_encoding::percent_decode_str(&it.url).decode_utf8_lossy().into_owned());
    let first = [terms.amount.to_string(), session.payee.to_string()];
    first.into_iter().chain(texts.into_iter().flatten().map(str::to_owned)).chain(url).collect()
}

fn metadata_texts(session: &Session) -> Vec<String> {
    let mut texts = Vec::new();
    session.terms.metadata.iter().for_each(|it| collect_texts(it, &mut texts));
    texts
}

fn collect_texts(value: &Value, texts: &mut Vec<String>) {
    match value {
        Value::Object(fields) => fields.values().for_each(|it| collect_texts(it, texts)),
        Value::Array(items) => items.iter().for_each(|it| collect_texts(it, texts)),
        Value::String(text) => texts.push(text.clone()),
        Value::Number(number) => texts.push(number.to_string()),
        Value::Bool(_) | Value::Null => {}
    }
}

/// Runs of letters and digits, in lower case and without accents. A number that stands alone is one word,
/// however it is padded or grouped: `1,250.50` is `1250.5`.
fn split(text: &str) -> Vec<String> {
    let plain = if text.is_ascii() { text.to_ascii_lowercase() } else { folded(text) };
    let words = plain.split_whitespace().flat_map(|term| {
        let term = term.trim_matches(|c: char| !c.is_alphanumeric());
        let parts = || term.split(|c: char| !c.is_alphanumeric()).map(str::to_owned).collect();
        as_number(term).map_or_else(parts, |number| vec![number])
    });
    words.filter(|word| !word.is_empty()).collect()
}

fn folded(text: &str) -> String {
    let mut plain = String::with_capacity(text.len());
    for letter in text.nfkd().filter(|it| !ACCENTS.contains(it)).nfc().flat_map(char::to_lowercase)
    {
        match letter {
            'ß' => plain.push_str("ss"),
            'ς' => plain.push('σ'),
            'ø' => plain.push('o'),
            'ł' => plain.push('l'),
            'đ' => plain.push('d'),
            'ı' => plain.push('i'),
            _ if is_unspaced(letter) => plain.extend([' ', letter, ' ']),
            _ => plain.push(letter),
        }
    }
    plain
}

fn as_number(term: &str) -> Option<String> {
    let (whole, fraction) = term.split_once('.').unwrap_or((term, ""));
    let is_grouped = whole.split(',').skip(1).all(|group| group.len() == 3);
    let (whole, fraction) = (whole.replace(',', ""), fraction.trim_end_matches('0'));
    let is_number =
        is_grouped && whole.bytes().chain(fraction.bytes()).all(|it| it.is_ascii_digit());
    is_number.then(|| if fraction.is_empty() { whole } else { format!("{whole}.{fraction}") })
}

/// Thai, Lao, Burmese, Khmer, Japanese and Chinese put no space between words, so each letter is one.
fn is_unspaced(letter: char) -> bool {
    matches!(u32::from(letter),
        0x0e00..=0x0eff | 0x1000..=0x109f | 0x1780..=0x17ff | 0x3005..=0x30ff | 0x3400..=0x9fff | 0x2_0000..=0x3_ffff)
}

/// As the index has them.
fn distinct(words: impl Iterator<Item = String>, most: usize) -> Vec<String> {
    let mut seen = std::collections::HashSet::new();
    let starts = words.map(|word| String::from_iter(word.chars().take(INDEXED_CHARS)));
    starts.filter(|word| seen.insert(word.clone())).take(most).collect()
}
