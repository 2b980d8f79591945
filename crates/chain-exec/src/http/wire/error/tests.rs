use std::time::Duration;

use errors_core::host::Reach;

use super::super::client::{Client, tls};
use super::super::connect::Connector;
use super::super::guard::Resolver;
use super::*;

#[tokio::test]
async fn a_name_that_does_not_resolve_is_a_dns_error() {
    let (resolver, tls) = (Resolver { guard: None, least_reach: Reach::Local }, tls(None, false));
    // Without any proxy that the machine names, which would do the resolving itself.
    let connector = Connector::new(resolver, tls.unwrap(), false, Duration::from_mins(1));
    // No query can hold so long a label, so none leaves the machine.
    let request = http::Request::get(format!("http://{}.invalid/", "a".repeat(64))).body(vec![]);

    let error = Client::new(connector, false).send(request.unwrap()).await.unwrap_err();

    assert_eq!(error.kind, WireErrorKind::Dns);
}
