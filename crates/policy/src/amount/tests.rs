use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::{Address, Amount, AmountError, Asset, Assets};

#[test]
fn reads_ordinary_spellings_exactly() {
    let cases = [
        ("4.02 USDC", 4_020_000, "4.02 USDC"),
        ("0.1 SOL", 100_000_000, "0.1 SOL"),
        ("250usdc", 250_000_000, "250 USDC"),
        (".5 SOL", 500_000_000, "0.5 SOL"),
        ("1,000.50 USDC", 1_000_500_000, "1000.5 USDC"),
        ("1,000,000 USDC", 1_000_000_000_000, "1000000 USDC"),
        (" 7\u{a0}Sol\n", 7_000_000_000, "7 SOL"),
        ("0.000001 USDC", 1, "0.000001 USDC"),
        ("1.500000000 USDC", 1_500_000, "1.5 USDC"),
        ("18446744073709.551615 USDC", u64::MAX, "18446744073709.551615 USDC"),
    ];
    for (text, units, printed) in cases {
        let amount = Assets::with_usdc().parse_amount(text).unwrap();
        assert_eq!((amount.units(), amount.to_string().as_str()), (units, printed), "{text}");
    }
}

#[test]
fn refuses_the_rest_with_the_spelling_to_use() {
    let cases = [
        ("1,000 USDC", "decimal point: write `1000 USDC` or `1 USDC`"),
        ("1,5 SOL", "write `1.5 SOL`"),
        ("0,500 SOL", "write `0.500 SOL`"),
        ("1.000,50 USDC", "write `1000.50 USDC`"),
        ("10,00.5 USDC", "write `1000.5 USDC`"),
        ("$250", "does not: `250 USDC`"),
        ("◎250", "does not: `250 SOL`"),
        ("€250", "such as `2.5 USDC`"),
        ("$250 SOL", "such as `2.5 SOL`"),
        ("250", "must name its asset"),
        ("$250 USDC", "such as `250 USDC`"),
        ("USDC 250", "such as `250 USDC`"),
        ("1 000 USDC", "such as `1000 USDC`"),
        ("1/2 SOL", "such as `2.5 SOL`"),
        ("5-10 USDC", "such as `2.5 USDC`"),
        ("5 USDC 50", "such as `2.5 USDC`"),
        ("1 50 USDC", "such as `2.5 USDC`"),
        ("USDC 1,000", "such as `2.5 USDC`"),
        ("USDC 1,50", "such as `1.50 USDC`"),
        ("$1,000", "`1000 USDC` or `1 USDC`"),
        ("1,00,000 USDC", "write `100000 USDC`"),
        ("1,5,0 USDC", "such as `2.5 USDC`"),
        ("USDC -5", "such as `2.5 USDC`"),
        ("(5) USDC", "such as `2.5 USDC`"),
        ("5% USDC", "such as `2.5 USDC`"),
        ("1.2.3", "such as `2.5 USDC`"),
        ("1e3 USDC", "such as `2.5 USDC`"),
        ("1.2.3 SOL", "such as `2.5 SOL`"),
        ("", "such as `2.5 USDC`"),
        ("5 USD", "known asset (SOL, USDC), and `USD` is not one"),
        ("0.00 USDC", "more than zero: the least is `0.000001 USDC`"),
        ("-5 USDC", "must not be negative"),
        ("1.1234567 USDC", "at most 6 decimals and is never rounded: write `1.123456 USDC`"),
        ("18446744073709.551616 USDC", "at most `18446744073709.551615 USDC`"),
    ];
    for (text, expected) in cases {
        let message = Assets::with_usdc().parse_amount(text).unwrap_err().to_string();
        assert!(message.contains(expected), "{text}: {message}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(402), ..Default::default() })]

    #[test]
    fn what_is_printed_reads_back(units in 1_u64.., shift in 0..64_u32, decimals in 0..=19_u8) {
        let asset = Asset::token("T", Address::from_bytes([1; 32]), decimals).unwrap();
        let amount = Amount::new(asset.clone(), (units >> shift).max(1));

        prop_assert_eq!(Assets::new([asset]).unwrap().parse_amount(&amount.to_string()), Ok(amount));
    }

    #[test]
    fn what_a_refusal_advises_is_accepted(text in "\\$?[0-9.,/ ]{0,24}(SOL|T)?", decimals in prop::sample::select(vec![0_u8, 2, 19])) {
        let token = Asset::token("T", Address::from_bytes([1; 32]), decimals).unwrap();
        let assets = Assets::new([token]).unwrap();
        let message = match assets.parse_amount(&text) {
            Ok(_) | Err(AmountError::UnknownAsset { .. }) => String::new(),
            Err(error) => error.to_string(),
        };
        for advised in message.split('`').skip(1).step_by(2) {
            prop_assert!(super::parse(advised, &assets).is_ok(), "{}", message);
        }
    }

    #[test]
    fn a_refusal_is_one_line(text in "[0-9.,$€ \n-]{0,12}(SOL|usdc|é|\n)?") {
        if let Err(error) = Assets::with_usdc().parse_amount(&text) {
            prop_assert!(!error.to_string().contains('\n'));
        }
    }
}
