use super::*;

struct NoSuchHost;

impl Resolve for NoSuchHost {
    fn resolve(&self, _: Name) -> Resolving {
        Box::pin(async { Err(Unresolved.into()) })
    }
}

#[tokio::test]
async fn a_failed_lookup_is_recognised_beneath_the_client() {
    let client = Client::builder().no_proxy().dns_resolver(Arc::new(NoSuchHost));
    let error = client.build().unwrap().post("http://localhost").send().await.unwrap_err();
    assert!(matches!(error.into(), RequestFailure::Transport(Transport::Dns)));
}
