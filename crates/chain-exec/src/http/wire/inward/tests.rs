use super::*;

#[tokio::test]
async fn only_a_host_inside_leads_inside() {
    let private = "http://10.0.0.1/".parse().unwrap();
    assert!(leads_inside(&private, Reach::Public).await);
    assert!(!leads_inside(&private, Reach::Private).await);
    assert!(leads_inside(&"http://169.254.1.1/".parse().unwrap(), Reach::Private).await);
}
