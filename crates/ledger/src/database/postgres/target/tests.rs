use super::*;

#[test]
fn only_this_machine_is_reached_without_tls_unasked() {
    for (url, mode) in [
        ("postgres://u:p@db.example/books", SslMode::Require),
        ("postgres://u:p@db.example/books?sslmode=prefer", SslMode::Require),
        ("postgres://u:p@db.example/books?sslmode=disable", SslMode::Disable),
        ("postgres://u@localhost,db.example/books", SslMode::Require),
        ("postgres://u@localhost/books?hostaddr=192.0.2.1", SslMode::Require),
        ("postgresql://u@127.0.0.1/books", SslMode::Disable),
        ("postgres://u@[::1]/books?sslmode=verify-full", SslMode::Require),
        ("postgres://u@localhost/books?sslrootcert=ca.pem", SslMode::Require),
    ] {
        assert_eq!(PostgresUrl::parse(url).unwrap().config.get_ssl_mode(), mode, "{url}");
    }
}

#[test]
fn neither_a_url_nor_its_error_prints_the_password() {
    let url = PostgresUrl::parse("postgres://u:hunter2@db.example/books?password=hunter2");
    assert_eq!(format!("{:?}", url.unwrap()), "postgres://db.example:5432/books");
    for bad in [
        "postgres://u:a@hunter2@db/b",
        "postgres://u:1?hunter2=@db/b",
        "postgres://u:hunter2@db:port/b",
        "postgres://u:hunter2@db/b?sslmode=on",
    ] {
        let error = PostgresUrl::parse(bad).unwrap_err().to_string();
        assert!(!error.contains("hunter2"), "{error}");
    }
}

#[test]
fn each_host_of_a_list_has_its_own_port_and_all_else() {
    for url in ["postgres://u:p@a:1,b:2/books", "postgres://u:p@/books?host=a&host=b&port=1,2"] {
        let alone =
            ["a:1", "b:2"].map(|it| PostgresUrl::parse(&format!("postgres://u:p@{it}/books")));
        assert!(PostgresUrl::parse(url).unwrap().each_host == alone.map(|it| it.unwrap().config));
    }
}
