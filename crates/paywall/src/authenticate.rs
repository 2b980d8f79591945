//! The `WWW-Authenticate` header, which may hold several challenges.

/// One challenge of the header.
pub(crate) struct Authenticate<'a> {
    pub(crate) scheme: &'a str,
    /// In order, with the names in lower case and the values unquoted.
    pub(crate) parameters: Vec<(String, String)>,
}

/// Reads what it can: a challenge that is broken lacks parameters, and spoils no earlier one.
pub(crate) fn read(header: &str) -> Vec<Authenticate<'_>> {
    let (mut all, mut rest) = (Vec::<Authenticate>::new(), header);
    loop {
        rest = rest.trim_start_matches([' ', '\t', ',', '=', '"']);
        let (word, after) = rest.split_at(rest.find([' ', '\t', ',', '=']).unwrap_or(rest.len()));
        if word.is_empty() {
            return all;
        }
        match (after.trim_start().strip_prefix('='), all.last_mut()) {
            (Some(written), Some(challenge)) => {
                let text;
                (text, rest) = value(written.trim_start());
                challenge.parameters.push((word.to_ascii_lowercase(), text));
            }
            _ => {
                all.push(Authenticate { scheme: word, parameters: Vec::new() });
                rest = after;
            }
        }
    }
}

/// The value at the start of `text`, and what follows it.
fn value(text: &str) -> (String, &str) {
    let Some(quoted) = text.strip_prefix('"') else {
        let (bare, rest) = text.split_at(text.find([' ', '\t', ',']).unwrap_or(text.len()));
        return (bare.to_owned(), rest);
    };
    let (mut units, mut characters) = (Vec::new(), quoted.chars());
    while let Some(character) = characters.next().filter(|it| *it != '"') {
        // MPP's sellers write what a header cannot hold as JSON would.
        let digits = characters
            .as_str()
            .strip_prefix('u')
            .and_then(|it| it.get(..4))
            .filter(|_| character == '\\');
        if let Some(unit) = digits.and_then(|it| u16::from_str_radix(it, 16).ok()) {
            units.push(unit);
            characters.nth(4);
        } else if let Some(plain) =
            if character == '\\' { characters.next() } else { Some(character) }
        {
            units.extend_from_slice(plain.encode_utf16(&mut [0; 2]));
        }
    }
    (String::from_utf16_lossy(&units), characters.as_str())
}

#[cfg(test)]
mod tests;
