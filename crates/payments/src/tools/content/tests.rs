use super::whole_characters;

#[test]
fn pages_of_any_size_add_up_to_the_text() {
    let text = "aé€𝄞z𝄞𝄞é";
    for size in 1..=6 {
        let (mut read, mut at) = (String::new(), 0);
        while at < text.len() {
            let page = whole_characters(text.as_bytes(), at..(at + size).min(text.len()));
            read.push_str(&text[page.clone()]);
            at = page.end;
        }
        assert_eq!(read, text, "pages of {size}");
    }
    assert_eq!(whole_characters(text.as_bytes(), 2..6), 1..6);
}
