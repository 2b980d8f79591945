use super::*;

#[test]
fn resolves_addresses_and_names_and_never_guesses() {
    let vendor = Address::from_bytes([200; 32]);
    let mut contacts = Contacts::default();
    contacts.insert("Vendor@Example.com", vendor);
    let text = vendor.to_string();
    let nearest = vec!["vendor@example.com".to_owned()];

    let cases = [
        (format!(" {text}\n"), Ok(vendor)),
        ("VENDOR@example.COM ".to_owned(), Ok(vendor)),
        ("vendor@exmaple.com".to_owned(), Err(RecipientError::UnknownContact { nearest })),
        (text[..40].to_owned(), Err(RecipientError::Address(AddressError::Length))),
        (text.repeat(9), Err(RecipientError::Address(AddressError::Length))),
        (format!("0x{text}"), Err(RecipientError::Address(AddressError::Character { found: '0' }))),
    ];
    for (recipient, expected) in cases {
        assert_eq!(contacts.resolve(&recipient), expected, "{recipient}");
    }
}
