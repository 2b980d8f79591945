use super::*;

#[test]
fn sorts_addresses_by_who_can_reach_them() {
    for (addresses, reach) in [
        (["127.0.0.1", "0.0.0.0", "169.254.1.1", "::1", "fe80::1"], Reach::Local),
        (["10.0.0.1", "100.64.0.1", "fd00::1", "::ffff:a00:1", "64:ff9b::c0a8:1"], Reach::Private),
        (
            ["192.0.2.1", "172.32.0.1", "2001:db8::1", "::ffff:c000:201", "2002:c000:201::"],
            Reach::Public,
        ),
    ] {
        for address in addresses {
            assert_eq!(Reach::of(address.parse().unwrap()), reach, "{address}");
        }
    }
}
