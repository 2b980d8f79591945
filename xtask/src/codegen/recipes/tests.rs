use super::*;

#[test]
fn blocks_and_recipes_match_one_to_one() {
    let fill = |page: &str| fill(page, [("a.py".into(), "new\n".into())].into());
    let page = format!("[a](../../{FOLDER}/a.py)\n```python\nold\n```\nMore.\n");

    assert_eq!(fill(&page).unwrap(), page.replace("old", "new"));
    assert!(fill("No recipe.\n").is_err());
    assert!(fill(&page.replace("a.py", "b.py")).is_err());
    assert!(fill(&format!("{page}```python\nnever run\n```\n")).is_err());
}
