use policy::{Address, Asset, Assets};
use serde_json::{Value, json};

use super::sheet::Sheet;

fn parse(bytes: &[u8]) -> Result<Sheet, String> {
    let usdc = Asset::token("USDC", Address::from_bytes([7; 32]), 6).unwrap();
    Sheet::parse(bytes, None, &Assets::new([usdc]).unwrap())
}

fn payments(bytes: &[u8]) -> Vec<Value> {
    parse(bytes).unwrap().rows.into_iter().map(|row| row.payment).collect()
}

#[test]
fn a_file_as_spreadsheets_save_it_gives_the_same_rows() {
    let clean = "recipient,amount,reference,team\nmüller,1037.5 USDC,A-1,ops\nbo,2 USDC,,\n";
    let expected = [
        json!({"amount": "1037.5 USDC", "metadata": {"team": "ops"}, "recipient": "müller", "reference": "A-1"}),
        json!({"amount": "2 USDC", "recipient": "bo"}),
    ];
    let tabbed = format!("\u{feff}{}", clean.replace(',', "\t"));
    let utf16 = Vec::from_iter(tabbed.encode_utf16().flat_map(u16::to_le_bytes));
    for file in [
        clean.as_bytes(),
        &utf16,
        clean.replace('\n', "\r").as_bytes(),
        "\u{feff}Payouts, December;;\r\n\r\nRECIPIENT; Amount ;Asset;Reference;Team;\r\nmüller;1.037,50;usdc;A-1;ops;\r\n;;;;\r\nbo;2,00;USDC".as_bytes(),
        "sep=;\nTeam;Reference;Amount (USDC);Recipient\nops;A-1;1\u{a0}037,5;müller\n;;2;bo".as_bytes(),
        "Recipient,Amount,Currency,Reference,Team\n\"müller\",\"1,037.50\",USDC,A-1,ops\nbo,2.000,USDC".as_bytes(),
    ] {
        assert_eq!(payments(file), expected, "{}", String::from_utf8_lossy(file));
    }
}

#[test]
fn a_row_that_could_be_misread_is_a_mistake_on_its_line() {
    for (row, cause) in [
        ("a;1.000 USDC", "ambiguous: in a file with semicolons"),
        ("a;1,000 USDC", "Write `1000` or `1,0000`"),
        ("a;1.00.0 USDC", "do not set thousands apart"),
        ("a;5", "names no asset"),
        ("a;5 USDC;SOL", "its row says SOL"),
        ("a;-5 USDC", "must not be negative"),
        ("a;5 USDC;;1,23457E+11", "has rounded"),
        ("a;5 USDC;;;more", "Cell 5 is under no title"),
    ] {
        let rows =
            parse(format!("Title\r\n\r\nrecipient;amount;asset;memo\r\n\r\n{row}").as_bytes())
                .unwrap()
                .rows;
        assert_eq!((rows[0].line, &rows[0].payment["amount"]), (5, &json!("?")), "{row}");
        assert!(rows[0].mistakes[0].contains(cause), "{row}: {:?}", rows[0].mistakes);
    }
}

#[test]
fn a_file_that_could_be_misread_is_refused_with_the_cause() {
    for (file, cause) in [
        (&b"recipient,amount\nm\xfcller,1 USDC"[..], "CSV UTF-8"),
        (b"name,amount\na,1 USDC", "no header"),
        (b"recipient,amount\n\n", "no row"),
        (b"recipient,amount,AMOUNT\na,1 USDC,2 USDC", "two columns"),
        (b"recipient,amount,refrence\na,1 USDC,7", "call it `reference`"),
        (b"recipient,amount,InvoiceNo\na,1 USDC,7", "call it `reference`"),
        (b"recipient,amount,purpose\na,5 USDC,\"27 inch\nb,3 USDC,x", "quotation mark on line 2"),
        (b"recipient,amount,Memo/Tag\na,1 USDC,7", "call it `memo`"),
    ] {
        let problem = parse(file).unwrap_err();
        assert!(problem.contains(cause), "{problem}");
    }
}

#[test]
fn a_comma_in_an_amount_does_not_make_it_smaller() {
    let sheet =
        parse(b"recipient,amount (USDC),reference,team\na,1,250.50,,\nb,1,250,\"two\nlines, 3\"x")
            .unwrap_err();
    assert!(sheet.contains("line 3"), "{sheet}");
    let rows =
        parse(b"recipient,amount (USDC),reference,team\na,1,250.50,,\nb,1,250,\"two\nlines\"")
            .unwrap()
            .rows;
    assert!(rows[0].mistakes[0].contains("split its amount"));
    assert_eq!(rows[1].payment["amount"], "1 USDC");
}
