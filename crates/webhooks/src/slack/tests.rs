use super::*;

#[test]
fn the_longest_line_fits_a_section() {
    let section = plain(&"&".repeat(5000));
    let line = text(&section["text"]["text"]);
    assert!(line.chars().count() <= 3000 && line.ends_with("&amp;…"), "{line}");
}
