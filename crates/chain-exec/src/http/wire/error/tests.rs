use super::super::guard::Resolver;
use super::*;

#[tokio::test]
async fn a_name_that_does_not_resolve_is_a_dns_error() {
    // Without any proxy that the machine names, which would do the resolving itself.
    let client = reqwest::Client::builder()
        .no_proxy()
        .dns_resolver(std::sync::Arc::new(Resolver {
            guard: None,
            least_reach: errors_core::host::Reach::Local,
        }))
        .build();
    // No query can hold so long a label, so none leaves the machine.
    let url = format!("http://{}.invalid/", "a".repeat(64));
    let error = client.unwrap().get(url).send().await.unwrap_err();
    assert_eq!(WireError::from(error).kind, WireErrorKind::Dns);
}
