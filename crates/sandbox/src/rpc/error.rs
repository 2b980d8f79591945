//! JSON-RPC errors, with a node's codes and messages.

use serde_json::Value;
use solana_client::{
    client_error::ClientError,
    rpc_request::{RpcError, RpcResponseErrorData},
};
use solana_sdk::transaction::TransactionError;

use crate::SandboxError;

#[derive(Debug, thiserror::Error)]
pub(crate) enum RequestError {
    #[error("Method not found")]
    MethodNotFound,
    #[error("Invalid params: {0}")]
    InvalidParams(String),
    #[error("Transaction simulation failed: {error}")]
    Preflight { error: TransactionError, simulation: Box<Value> },
    #[error("Transaction signature verification failure")]
    BadSignature,
    #[error("Transaction version (0) is not supported by the requesting client")]
    UnsupportedVersion,
    #[error("Minimum context slot has not been reached")]
    SlotNotReached,
    #[error("Transaction {0} not found")]
    CursorNotFound(String),
    #[error(transparent)]
    Internal(#[from] SandboxError),
}

impl RequestError {
    pub(super) fn invalid(reason: impl ToString) -> Self {
        Self::InvalidParams(reason.to_string())
    }

    fn code(&self) -> i64 {
        match self {
            Self::MethodNotFound => -32601,
            Self::InvalidParams(_) => -32602,
            Self::Internal(_) => -32603,
            Self::Preflight { .. } => -32002,
            Self::BadSignature => -32003,
            Self::UnsupportedVersion => -32015,
            Self::SlotNotReached => -32016,
            Self::CursorNotFound(_) => -32020,
        }
    }
}

impl From<RequestError> for ClientError {
    fn from(fault: RequestError) -> Self {
        let (code, message) = (fault.code(), fault.to_string());
        let simulation = match fault {
            RequestError::Preflight { simulation, .. } => serde_json::from_value(*simulation).ok(),
            _ => None,
        };
        let data = simulation.map_or(
            RpcResponseErrorData::Empty,
            RpcResponseErrorData::SendTransactionPreflightFailure,
        );
        RpcError::RpcResponseError { code, message, data }.into()
    }
}
