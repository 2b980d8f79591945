//! A server on loopback that stands in for an API and for an RPC node.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::thread;

use anyhow::{Context, Result};
use serde_json::{Value, json};

const ITEM: &str = r#"{"name": "bolt", "sizes": [4, 6], "in_stock": true}"#;

/// Gives its URL.
pub(super) fn start() -> Result<String> {
    let listener = TcpListener::bind("127.0.0.1:0")?;
    let url = format!("http://{}", listener.local_addr()?);
    thread::spawn(move || {
        for stream in listener.incoming().flatten() {
            thread::spawn(move || serve(&stream));
        }
    });
    Ok(url)
}

fn serve(mut stream: &TcpStream) -> Result<()> {
    let mut reader = BufReader::new(stream);
    loop {
        let mut length = 0;
        loop {
            let line = reader.by_ref().lines().next().context("The client has left")??;
            match line.strip_prefix("content-length: ") {
                Some(digits) => length = digits.parse()?,
                None if line.is_empty() => break,
                None => {}
            }
        }
        let body = match length {
            0 => ITEM.to_owned(),
            _ => answer(&serde_json::from_reader(reader.by_ref().take(length))?).to_string(),
        };
        let head = "HTTP/1.1 200 OK\r\ncontent-type: application/json\r\ncontent-length";
        stream.write_all(format!("{head}: {}\r\n\r\n{body}", body.len()).as_bytes())?;
    }
}

/// As a node on which no account exists.
fn answer(request: &Value) -> Value {
    let asked = request["params"][0].as_array().map_or(0, Vec::len);
    let result = match request["method"].as_str() {
        Some("getGenesisHash") => "1".repeat(32).into(),
        _ => json!({"context": {"slot": 1}, "value": vec![Value::Null; asked]}),
    };
    json!({"jsonrpc": "2.0", "id": request["id"], "result": result})
}
