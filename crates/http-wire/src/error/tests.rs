use super::*;
use crate::{Client, Options, Request};

#[tokio::test]
async fn a_name_that_does_not_resolve_is_a_dns_error() {
    // No query can hold so long a label, so none leaves the machine.
    let url: url::Url = format!("http://{}.invalid/", "a".repeat(64)).parse().unwrap();
    // A proxy that the machine names would otherwise do the resolving itself.
    let client = Client::new(&url, Options::default()).unwrap();
    let client = client.unpooled(std::sync::Arc::new(|_, found| Ok(found)), true);

    let error = client.send(&Request::post_json(url, vec![])).await.unwrap_err();

    assert_eq!(error.kind, WireErrorKind::Dns);
}
