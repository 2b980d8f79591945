use errors_core::ErrorCode;

use super::*;

struct OnlyV4;

impl Guard for OnlyV4 {
    fn admit(&self, _: &str, address: Option<IpAddr>) -> Result<()> {
        match address {
            Some(IpAddr::V6(it)) => {
                Err(ToolChainError::new(ErrorCode::PermissionDenied, it.to_string()))
            }
            _ => Ok(()),
        }
    }
}

#[test]
fn a_name_that_turns_inward_after_it_was_checked_leads_nowhere() {
    for (least_reach, leads_somewhere) in [(Reach::Local, true), (Reach::Private, false)] {
        let found = filter(None, least_reach)("a.test", vec![([127, 0, 0, 1], 0).into()]);
        assert_eq!(!found.unwrap().is_empty(), leads_somewhere);
    }
}

#[test]
fn only_admitted_addresses_are_left_to_connect_to() {
    let all = |list: &[&str]| list.iter().map(|it| it.parse().unwrap()).collect::<Vec<_>>();
    let mixed = all(&["[::1]:0", "127.0.0.1:0", "[::ffff:127.0.0.2]:0"]);
    assert_eq!(admitted(&OnlyV4, "a", mixed.clone()).unwrap(), mixed[1..]);
    assert_eq!(admitted(&OnlyV4, "a", all(&["[::1]:0", "[::2]:0"])).unwrap_err().message, "::1");
}
