use super::*;

#[test]
fn every_code_has_one_name_everywhere() {
    for &code in ErrorCode::ALL {
        assert_eq!(serde_json::to_value(code).unwrap(), code.as_str());
        assert_eq!(ErrorCode::from_name(&code.as_str().to_lowercase()), Some(code));
        assert_eq!(format!("{code:?}").to_uppercase(), code.as_str().replace('_', ""));
    }
}
