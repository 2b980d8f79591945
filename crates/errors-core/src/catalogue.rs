//! Every error code, with what it means and what to do about it.

use std::fmt;

use serde::{Deserialize, Serialize};

/// The family of a failure, for callers that do not tell every code apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Category {
    /// The call is wrong, and its caller can correct it.
    Input,
    /// The caller, or Bursar's own credential, is not allowed to do this.
    Permission,
    /// The operator's policy or an approver said no.
    Policy,
    /// The payment itself cannot be made, or did not go through.
    Transaction,
    /// Another machine could not be reached or answered with an error.
    Network,
    /// Too many calls.
    RateLimit,
    /// Something failed on this machine, or one of the operator's files is wrong.
    Runtime,
    /// One that was read from a later release. This release never gives it.
    #[serde(other)]
    Unrecognized,
}

/// The catalogue's page for one [`ErrorCode`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Explanation {
    /// The usual category. An error may carry another.
    pub category: Category,
    /// The usual retry advice. An error's own `retryable` is the one to follow.
    pub retryable: bool,
    /// The keys that `details` always has.
    pub details: &'static [&'static str],
    /// Why it happens.
    pub cause: &'static str,
    /// What the caller should do now. It is the hint, unless an error has a better one.
    pub action: &'static str,
    /// What the operator can do so that it stops happening.
    pub fix: &'static str,
}

macro_rules! catalogue {
    ($(
        $variant:ident = $name:literal, $category:ident, retryable: $retryable:literal,
        details: [$($detail:ident),*], cause: $cause:literal, action: $action:literal,
        fix: $fix:literal;
    )*) => {
        /// What went wrong. A code's name and meaning never change; new codes may be added.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        #[non_exhaustive]
        pub enum ErrorCode {
            $(#[doc = $cause] #[serde(rename = $name)] $variant,)*
            /// A code from a later release, met while deserializing.
            #[serde(other, rename = "UNRECOGNIZED")]
            Unrecognized,
        }

        impl ErrorCode {
            /// Every code that this release can raise.
            pub const ALL: &'static [Self] = &[$(Self::$variant),*];

            /// The code as it is written on the wire: `POLICY_VIOLATION`.
            pub const fn as_str(self) -> &'static str {
                match self {
                    $(Self::$variant => $name,)*
                    Self::Unrecognized => "UNRECOGNIZED",
                }
            }

            /// The catalogue's page for this code.
            pub const fn explain(self) -> Explanation {
                match self {
                    $(Self::$variant => Explanation {
                        category: Category::$category,
                        retryable: $retryable,
                        details: &[$(stringify!($detail)),*],
                        cause: $cause,
                        action: $action,
                        fix: $fix,
                    },)*
                    Self::Unrecognized => Self::InternalError.explain(),
                }
            }
        }
    };
}

catalogue! {
    InvalidInput = "INVALID_INPUT", Input, retryable: false,
    details: [],
    cause: "An argument of the call is missing, unknown or not what the tool expects.",
    action: "Correct each argument listed in failed_at.validation_errors, then call again.",
    fix: "If agents often get an argument wrong, improve its description in the tool's file.";

    ToolNotFound = "TOOL_NOT_FOUND", Input, retryable: false,
    details: [nearest],
    cause: "No tool has this name. Over MCP it arrives as the data of JSON-RPC error -32602.",
    action: "List the tools again and call one of them by its exact name.",
    fix: "Check that the server runs in the right project, and that the file is under .ai/tools.";

    ConfigValidationError = "CONFIG_VALIDATION_ERROR", Runtime, retryable: false,
    details: [],
    cause: "A file has a mistake, or a tool's rendered config breaks the schema of one of its links.",
    action: "Change the argument behind each entry of failed_at.validation_errors, or ask the operator to correct failed_at.config_path.",
    fix: "Run `bursar check`, which shows every mistake in place.";

    ToolChainFailed = "TOOL_CHAIN_FAILED", Runtime, retryable: false,
    details: [],
    cause: "A chain does not resolve (a missing executor, a cycle), or the command it runs failed.",
    action: "Read cause and details. If no change of arguments would help, tell the operator.",
    fix: "Run `bursar check`, and correct the file in failed_at.config_path.";

    PermissionDenied = "PERMISSION_DENIED", Permission, retryable: false,
    details: [],
    cause: "This agent or tool is not allowed to do what was asked.",
    action: "Do not repeat the call or look for a way around it. Ask the operator for access.",
    fix: "Grant the access in the file that failed_at names, if it is wanted.";

    InvalidWallet = "INVALID_WALLET", Runtime, retryable: false,
    details: [wallet_path, reason],
    cause: "The wallet's key file is missing, unreadable or not a Solana key pair.",
    action: "Tell the operator that the wallet cannot be used. Tools that do not need it still work.",
    fix: "Point `wallet` in .ai/bursar.yaml, or --wallet, at a key file. `bursar wallet new` makes one.";

    InvalidRecipient = "INVALID_RECIPIENT", Input, retryable: false,
    details: [],
    cause: "The recipient is neither an address nor a contact, or money sent there would be lost.",
    action: "Ask for the recipient's wallet address. Never guess or repair an address.",
    fix: "List regular recipients under `contacts` in .ai/policy.yaml.";

    UnsupportedPayment = "UNSUPPORTED_PAYMENT", Input, retryable: false,
    details: [],
    cause: "The payment needs an asset, token feature or protocol that Bursar does not pay with.",
    action: "Pay in another way or with another asset, or tell the operator.",
    fix: "Agree on a supported asset with the recipient, and list it under `assets` in .ai/bursar.yaml.";

    PolicyViolation = "POLICY_VIOLATION", Policy, retryable: false,
    details: [policy_name],
    cause: "The operator's policy does not allow this payment. For a limit, details also has `limit`, `current_spend` and `requested_amount`.",
    action: "Do not split the payment or look for a way around the rule. Ask the operator.",
    fix: "Change the rule at failed_at.config_path and failed_at.line, if the payment is wanted.";

    ApprovalTimeout = "APPROVAL_TIMEOUT", Policy, retryable: true,
    details: [timeout, approvers, approval_token],
    cause: "Nobody approved the payment in time.",
    action: "Tell the approvers, then repeat the call to ask them again.",
    fix: "Name more approvers, or lengthen the rule's timeout.";

    ApprovalRejected = "APPROVAL_REJECTED", Policy, retryable: false,
    details: [],
    cause: "An approver refused the payment.",
    action: "Do not ask again unless something has changed. Report the reason to the user.",
    fix: "None is needed: the policy did its job.";

    InsufficientBalance = "INSUFFICIENT_BALANCE", Transaction, retryable: false,
    details: [required, available, network_fee],
    cause: "The wallet cannot cover the amount, the network fee and any account rent.",
    action: "Ask the operator to fund the wallet. Do not pay a part of what is owed.",
    fix: "Fund the address that `bursar wallet address` prints, and keep some SOL there for fees.";

    IdempotencyConflict = "IDEMPOTENCY_CONFLICT", Input, retryable: false,
    details: [session_id],
    cause: "The idempotency key already belongs to a payment with other arguments.",
    action: "To follow the earlier payment, repeat its arguments exactly. Use a new key only for a different payment.",
    fix: "Have agents derive a key from what is paid for, such as an invoice number.";

    DuplicatePayment = "DUPLICATE_PAYMENT", Policy, retryable: false,
    details: [session_id],
    cause: "The same payment is under way or was just made, or its reference was already paid.",
    action: "Check the earlier payment first. It is probably the one you meant.",
    fix: "Have agents reuse their keys and set `reference`, or change `duplicate_window` in .ai/policy.yaml.";

    SessionNotFound = "SESSION_NOT_FOUND", Input, retryable: false,
    details: [],
    cause: "This agent has no payment session with that id.",
    action: "Find the session's id with x402_list_payments.",
    fix: "Check that the server uses the same agent name, network and wallet as when the session opened.";

    SessionExpired = "SESSION_EXPIRED", Transaction, retryable: true,
    details: [session_id, created_at, expires_at],
    cause: "The session ended unpaid: it was not authorized in time, or its transaction never landed.",
    action: "Nothing was paid. Start the payment again, with the same idempotency key.",
    fix: "Use x402_pay, which needs no second call, or lengthen `session_ttl` in .ai/policy.yaml.";

    InvalidSessionState = "INVALID_SESSION_STATE", Transaction, retryable: false,
    details: [],
    cause: "The session's status does not allow this step, such as cancelling after signing.",
    action: "Read the session with x402_verify_settlement, and act on its status.",
    fix: "None is needed: a signed payment cannot be called back.";

    SignatureFailed = "SIGNATURE_FAILED", Runtime, retryable: true,
    details: [signing_service, reason],
    cause: "The signer failed, or returned a signature that does not verify. Nothing was sent.",
    action: "Authorize the same session again in a moment.",
    fix: "Check that the signer is running and holds the wallet's key.";

    TransactionFailed = "TRANSACTION_FAILED", Transaction, retryable: false,
    details: [reason, logs, tx_signature],
    cause: "The transaction failed, in simulation (`tx_signature` is null) or on the cluster. The amount did not move.",
    action: "Read details.reason and details.logs, and remove the cause before paying again.",
    fix: "Look in the program logs for the account at fault, such as a frozen token account.";

    PaymentOutcomeUnknown = "PAYMENT_OUTCOME_UNKNOWN", Transaction, retryable: true,
    details: [session_id],
    cause: "A signed payment has left, and the cluster has not shown what became of it.",
    action: "Do not pay again under a new key. Make the call in `next`, or repeat the same call if there is none.",
    fix: "Use an RPC endpoint that keeps transaction history.";

    PaymentNotDelivered = "PAYMENT_NOT_DELIVERED", Transaction, retryable: false,
    details: [session_id, tx_signature, status_code],
    cause: "The seller was paid and did not deliver.",
    action: "Do not buy it again. Unless retryable is true, give the operator the transaction's signature.",
    fix: "Ask the seller for a refund, with the signature as proof.";

    NetworkError = "NETWORK_ERROR", Network, retryable: true,
    details: [error_type, timeout_ms],
    cause: "A host could not be reached or did not answer. `error_type` is connect, dns, tls, timeout or reset, and `rpc_endpoint` or `host` names it.",
    action: "Repeat the same call in a moment.",
    fix: "Check the host and its URL. For Solana, configure a second RPC endpoint.";

    RpcError = "RPC_ERROR", Network, retryable: false,
    details: [rpc_code, rpc_message, endpoint],
    cause: "A Solana RPC node answered with an error.",
    action: "If retryable is true, repeat the same call in a moment. Otherwise tell the operator.",
    fix: "Check the node's health and your plan with its provider, or configure a second endpoint.";

    UpstreamError = "UPSTREAM_ERROR", Network, retryable: false,
    details: [status_code, body],
    cause: "The server that a tool calls answered with an error status.",
    action: "Read details.body. Correct the arguments, or repeat the call later if retryable is true.",
    fix: "Check the tool's URL and credentials against the API's documentation.";

    RateLimitExceeded = "RATE_LIMIT_EXCEEDED", RateLimit, retryable: true,
    details: [limit, window, retry_after],
    cause: "Too many calls were made, by the operator's rule or another server's.",
    action: "Wait details.retry_after seconds, then repeat the same call.",
    fix: "Raise the rate limit, or make fewer calls.";

    Timeout = "TIMEOUT", Network, retryable: true,
    details: [timeout_ms],
    cause: "The call did not finish within its time limit.",
    action: "If retryable is true, repeat the same call. Otherwise find out first whether it took effect.",
    fix: "Find what is slow, or raise the tool's `timeout`.";

    CircuitOpen = "CIRCUIT_OPEN", Network, retryable: true,
    details: [retry_after],
    cause: "The tool failed several times in a row, so it is being rested. Nothing was sent.",
    action: "Wait details.retry_after seconds, then repeat the same call.",
    fix: "Repair the service behind the tool, or give the tool a `fallback`.";

    StorageError = "STORAGE_ERROR", Runtime, retryable: false,
    details: [],
    cause: "The ledger cannot be read or written, so spending has stopped.",
    action: "Tell the operator. Once it is repaired, repeat the call with the same idempotency key.",
    fix: "Run bursar doctor. A file needs room and write access; PostgreSQL must be up, and accept the URL in ledger.";

    InternalError = "INTERNAL_ERROR", Runtime, retryable: false,
    details: [],
    cause: "Bursar has a bug. Other calls are not affected.",
    action: "Check effect before doing anything again, and give the operator the request_id.",
    fix: "Report it, with the log lines that carry the request id.";
}

impl ErrorCode {
    /// The code written as `name`, in any letter case.
    pub fn from_name(name: &str) -> Option<Self> {
        Self::ALL.iter().copied().find(|code| code.as_str().eq_ignore_ascii_case(name))
    }
}

impl fmt::Display for ErrorCode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}

#[cfg(test)]
mod tests;
