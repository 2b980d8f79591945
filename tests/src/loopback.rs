//! Loopback addresses for tests that need a peer to be down.

use std::net::{TcpListener, TcpStream};

/// A port that refuses connections, and that no other program is given while this value lives.
pub struct ClosedPort {
    /// The local end of a connection owns its port without listening on it.
    owner: TcpStream,
    _far_end: TcpListener,
}

impl ClosedPort {
    /// Takes a free port.
    pub fn reserve() -> Self {
        let far_end = TcpListener::bind("127.0.0.1:0").expect("a free port");
        let owner = far_end.local_addr().and_then(TcpStream::connect).expect("a connection");
        Self { owner, _far_end: far_end }
    }

    /// `http://127.0.0.1:PORT`.
    pub fn url(&self) -> String {
        format!("http://{}", self.owner.local_addr().expect("an address"))
    }
}
