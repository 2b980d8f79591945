//! "Did you mean".

/// Up to three of `candidates` that `name` could be a misspelling of, the likeliest first.
pub fn nearest_names<'a>(
    name: &str,
    candidates: impl IntoIterator<Item = &'a str>,
) -> Vec<&'a str> {
    // Edit distance is quadratic, and nothing this long is a slip of the hand.
    const LONGEST_NAME: usize = 128;
    if name.len() > LONGEST_NAME {
        return Vec::new();
    }

    let name = name.to_lowercase();
    let mut near: Vec<(usize, &str)> = candidates
        .into_iter()
        .filter_map(|candidate| {
            let folded = candidate.to_lowercase();
            let distance = strsim::osa_distance(&name, &folded);
            let (ours, theirs) = (name.chars().count(), folded.chars().count());
            let is_typo = distance <= ours.max(theirs).div_ceil(3);
            let is_part =
                ours.min(theirs) >= 3 && (folded.contains(&name) || name.contains(&folded));
            (is_typo || is_part).then_some((distance, candidate))
        })
        .collect();
    near.sort_unstable();
    near.dedup();
    near.into_iter().take(3).map(|(_, candidate)| candidate).collect()
}

#[cfg(test)]
mod tests;
