//! What a search takes for a word.

use policy::Memo;
use serde_json::Value;

use crate::Session;

/// Of one session's own fields. Its purpose comes last, and so is what a very long one loses.
const MOST_WORDS: usize = 48;
/// Of its metadata, beyond those.
const MOST_WORDS_OF_METADATA: usize = 48;
const MOST_WORDS_SOUGHT: usize = 8;
/// Enough for an address.
const LONGEST_WORD: usize = 44;

pub(crate) fn words_of(session: &Session) -> Vec<String> {
    let terms = &session.terms;
    let (amount, payee) = (terms.amount.to_string(), session.payee.to_string());
    let texts = [
        Some(amount.as_str()),
        Some(payee.as_str()),
        Some(terms.recipient.as_str()),
        Some(session.agent.as_str()),
        terms.reference.as_deref(),
        terms.public_memo().map(Memo::as_str),
        terms.kind.request().map(|purchase| purchase.host.as_str()),
        session.tools.first().map(String::as_str),
        session.key.as_ref().map(|key| key.as_str()),
        terms.purpose.as_deref(),
    ];
    let own = distinct(texts.into_iter().flatten().flat_map(split), MOST_WORDS);
    let mut metadata = Vec::new();
    terms.metadata.iter().for_each(|it| collect_texts(it, &mut metadata));
    let most = own.len() + MOST_WORDS_OF_METADATA;
    distinct(own.into_iter().chain(metadata.iter().flat_map(|text| split(text))), most)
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

pub(crate) fn words_in(search: &str) -> Vec<String> {
    distinct(split(search), MOST_WORDS_SOUGHT)
}

/// Runs of letters and digits, in lower case. A decimal number is one word, however it is padded
/// or grouped: `1,250.50` is `1250.5`.
fn split(text: &str) -> impl Iterator<Item = String> {
    let runs = text.split(|c: char| !c.is_alphanumeric() && !matches!(c, '.' | ','));
    let words = runs.map(|run| run.trim_matches(['.', ','])).flat_map(|run| {
        let plain = run.replace(',', "");
        match plain.split_once('.') {
            _ if !plain.bytes().all(|byte| byte.is_ascii_digit() || byte == b'.') => {
                run.split(['.', ',']).map(str::to_lowercase).collect()
            }
            Some(_) => vec![plain.trim_end_matches('0').trim_end_matches('.').to_owned()],
            None => vec![plain],
        }
    });
    words.filter(|word| !word.is_empty()).map(|word| word.chars().take(LONGEST_WORD).collect())
}

fn distinct(words: impl Iterator<Item = String>, most: usize) -> Vec<String> {
    let mut seen = std::collections::HashSet::new();
    words.filter(|word| seen.insert(word.clone())).take(most).collect()
}
