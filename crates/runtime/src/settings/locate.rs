//! From a mistake that only the cluster can reveal, back to the line that made it.

use std::collections::HashMap;

use config_file::{Document, pointer};
use errors_core::{ErrorCode, ToolChainError};
use serde_json::Value;
use wallet::Misconfigured;

use super::{Rpc, Settings};
use crate::project::CONFIG_FILE;

/// Where the file declares each endpoint, by name, and each asset, by its symbol in capitals.
#[derive(Default)]
pub(super) struct Lines {
    endpoints: HashMap<String, u32>,
    assets: HashMap<String, u32>,
}

impl Lines {
    /// `endpoints` are those that were read from `document`, in its order.
    pub(super) fn of(document: &Document, endpoints: &[Rpc]) -> Self {
        let endpoints = (endpoints.iter().enumerate())
            .map(|(index, rpc)| (rpc.name.clone(), document.line(&format!("/rpc/{index}/url"))));
        let symbols = document.value().get("assets").and_then(Value::as_object);
        let assets = (symbols.into_iter().flatten())
            .map(|(symbol, _)| (symbol.to_uppercase(), document.line(&pointer("/assets", symbol))));
        Self { endpoints: endpoints.collect(), assets: assets.collect() }
    }
}

impl Settings {
    /// Gives an error from the cluster or the signer its line, if the file set the value at fault.
    pub fn locate(&self, error: ToolChainError) -> ToolChainError {
        if let (ErrorCode::SignatureFailed, Some(signer)) = (error.code, &self.signer) {
            return signer.blame(error);
        }
        let line = match error.extension() {
            Some(Misconfigured::Asset(symbol)) => {
                self.lines.assets.get(&symbol.to_uppercase()).copied()
            }
            // An endpoint from elsewhere can still be at odds with the file's `network`.
            Some(Misconfigured::Endpoint(name)) => {
                self.lines.endpoints.get(name).copied().or(self.network.line)
            }
            _ => None,
        };
        match line {
            Some(line) => error.in_file(CONFIG_FILE, Some(line)),
            None => error,
        }
    }
}
