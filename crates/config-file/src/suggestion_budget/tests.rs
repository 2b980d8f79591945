use super::*;

#[test]
fn gives_all_the_names_or_none() {
    let (suggestions, known) =
        (SuggestionBudget::default(), || std::iter::repeat_n("name", 150_000));
    assert_eq!([(); 3].map(|()| suggestions.of(known()).len()), [150_000, 150_000, 0]);
}
