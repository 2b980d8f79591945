//! A sandbox behind JSON-RPC on loopback, with a place to put faults between the two.

use std::sync::{Arc, Mutex};

use sandbox::Sandbox;
use tests::{Reply, RpcCall, Upstream};

/// Sees each request first. With `None` the cluster answers it.
type Fault = Box<dyn Fn(&RpcCall, &mut Sandbox) -> Option<Reply> + Send>;

pub(crate) struct Node {
    /// The cluster that it began with.
    pub(crate) cluster: Sandbox,
    state: Arc<Mutex<(Sandbox, Fault)>>,
    front: Upstream,
}

impl Node {
    pub(crate) fn start() -> Self {
        let cluster = Sandbox::in_memory().unwrap();
        let honest: Fault = Box::new(|_, _| None);
        let state = Arc::new(Mutex::new((cluster.clone(), honest)));
        let shared = Arc::clone(&state);
        let front = Upstream::new(move |request| {
            let (cluster, fault) = &mut *shared.lock().unwrap();
            let call = RpcCall::of(request);
            fault(&call, cluster).unwrap_or_else(|| call.relay(cluster))
        });
        Self { cluster, state, front }
    }

    pub(crate) fn url(&self) -> String {
        self.front.url()
    }

    pub(crate) fn inject(
        &self,
        fault: impl Fn(&RpcCall, &mut Sandbox) -> Option<Reply> + Send + 'static,
    ) {
        self.state.lock().unwrap().1 = Box::new(fault);
    }

    /// Takes any fault away, and puts back the cluster that it began with.
    pub(crate) fn heal(&self) {
        *self.state.lock().unwrap() = (self.cluster.clone(), Box::new(|_, _| None));
    }

    pub(crate) fn transactions(&self) -> u64 {
        self.cluster.transaction_count().unwrap()
    }
}
