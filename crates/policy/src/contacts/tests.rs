use super::*;

#[test]
fn resolves_addresses_and_names_and_never_guesses() {
    let vendor = Address::from_bytes([200; 32]);
    let mut contacts = Contacts::default();
    contacts.insert("Vendor@Example.com", vendor, None);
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

#[test]
fn an_address_that_contacts_give_a_memo_is_paid_only_with_one_of_theirs() {
    let [shared, single, plain] = [1, 2, 3].map(|byte| Address::from_bytes([byte; 32]));
    let mut contacts = Contacts::default();
    for (name, address, memo) in
        [("ann", shared, "1"), ("bo", shared, "2"), ("cy", single, "3"), ("di", plain, "")]
    {
        contacts.insert(name, address, memo.parse().ok());
    }
    for (recipient, address, asked, expected) in [
        ("Ann", shared, "", Some("1")),
        ("ann", shared, "2", None),
        ("", shared, "2", Some("2")),
        ("", shared, "9", None),
        ("", shared, "", None),
        ("", single, "", Some("3")),
        ("di", plain, "9", Some("9")),
        ("", plain, "", Some("")),
    ] {
        let memo = contacts.memo_for(recipient, address, asked.parse().ok().as_ref());
        assert_eq!(memo.ok(), expected.map(|it| it.parse().ok()), "{recipient} {asked}");
    }
}
