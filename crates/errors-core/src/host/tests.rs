use url::Url;

use super::*;

#[test]
fn knows_each_spelling() {
    let certain = ["127.0.0.1", "127.9.9.9", "0x7f.1", "[::1]", "[::ffff:7f00:1]", "LocalHost"];
    let possible = ["0.0.0.0", "[::]", "[::ffff:0:0]", "localhost.", "shop.localhost"];
    let elsewhere = ["192.0.2.1", "[2001:db8::1]", "localhost.example.com", "notlocalhost"];
    for (hosts, expected) in
        [(&certain[..], (true, true)), (&possible, (false, true)), (&elsewhere, (false, false))]
    {
        for host in hosts {
            let url = Url::parse(&format!("http://{host}:8402/")).unwrap();
            let parsed = url.host_str().unwrap();
            assert_eq!((is_loopback(parsed), may_be_loopback(parsed)), expected, "{host}");
        }
    }
}
