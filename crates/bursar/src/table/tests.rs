use super::*;

#[test]
fn lines_up_columns_and_keeps_a_cell_on_its_line() {
    let rows = [["café", "a\nb"], ["x", ""]].map(|row| row.map(String::from));

    let expected = format!("{BOLD}ID    TEXT{BOLD:#}\ncafé  a\\nb\nx");
    assert_eq!(table(["ID", "TEXT"], rows), expected);
}
