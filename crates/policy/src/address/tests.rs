use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(58),
        failure_persistence: None,
        ..ProptestConfig::with_cases(2000)
    })]

    #[test]
    fn is_written_as_another_library_writes_it(mut bytes: [u8; 32], zeros in 0..=32_usize) {
        bytes[..zeros].fill(0);
        let text = bs58::encode(bytes).into_string();
        prop_assert_eq!(&Address(bytes).to_string(), &text);
        prop_assert_eq!(text.parse(), Ok(Address(bytes)));
    }

    #[test]
    fn is_read_only_from_32_bytes(text in "1{0,34}[1-9A-HJ-NP-Za-km-z]{0,46}") {
        let bytes = bs58::decode(&text).into_vec().unwrap().try_into();
        prop_assert_eq!(text.parse(), bytes.map(Address).map_err(|_| AddressError::Length));
    }
}
