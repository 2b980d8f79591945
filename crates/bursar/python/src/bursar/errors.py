# Made by `cargo xtask codegen`. Edit crates/errors-core/src/catalogue.rs.
"""A subclass of `X402Error` for each code."""

from bursar._error import X402Error


class InvalidInputError(X402Error):
    """An argument of the call is missing, unknown or not what the tool expects."""

    code = "INVALID_INPUT"
    category = "input"


class ToolNotFoundError(X402Error):
    """No tool has this name. Over MCP it arrives as the data of JSON-RPC error -32602."""

    code = "TOOL_NOT_FOUND"
    category = "input"


class ConfigValidationError(X402Error):
    """A file has a mistake, or a tool's rendered config breaks the schema of one of its links."""

    code = "CONFIG_VALIDATION_ERROR"
    category = "runtime"


class ToolChainFailedError(X402Error):
    """A chain does not resolve (a missing executor, a cycle), or the command it runs failed."""

    code = "TOOL_CHAIN_FAILED"
    category = "runtime"


class PermissionDeniedError(X402Error):
    """This agent or tool is not allowed to do what was asked."""

    code = "PERMISSION_DENIED"
    category = "permission"


class InvalidWalletError(X402Error):
    """The wallet's key file is missing, unreadable or not a Solana key pair."""

    code = "INVALID_WALLET"
    category = "runtime"


class InvalidRecipientError(X402Error):
    """The recipient is neither an address nor a contact, or money sent there would be lost."""

    code = "INVALID_RECIPIENT"
    category = "input"


class UnsupportedPaymentError(X402Error):
    """The payment needs an asset, token feature or protocol that Bursar does not pay with."""

    code = "UNSUPPORTED_PAYMENT"
    category = "input"


class PolicyViolationError(X402Error):
    """The operator's policy does not allow this payment. For a limit, details also has `limit`, `current_spend` and `requested_amount`."""

    code = "POLICY_VIOLATION"
    category = "policy"


class ApprovalTimeoutError(X402Error):
    """Nobody approved the payment in time."""

    code = "APPROVAL_TIMEOUT"
    category = "policy"


class ApprovalRejectedError(X402Error):
    """An approver refused the payment."""

    code = "APPROVAL_REJECTED"
    category = "policy"


class InsufficientBalanceError(X402Error):
    """The wallet cannot cover the amount, the network fee and any account rent."""

    code = "INSUFFICIENT_BALANCE"
    category = "transaction"


class IdempotencyConflictError(X402Error):
    """The idempotency key already belongs to a payment with other arguments."""

    code = "IDEMPOTENCY_CONFLICT"
    category = "input"


class DuplicatePaymentError(X402Error):
    """The same payment is under way or was just made, or its reference was already paid."""

    code = "DUPLICATE_PAYMENT"
    category = "policy"


class SessionNotFoundError(X402Error):
    """This agent has no payment session with that id."""

    code = "SESSION_NOT_FOUND"
    category = "input"


class SessionExpiredError(X402Error):
    """The session ended unpaid: it was not authorized in time, or its transaction never landed."""

    code = "SESSION_EXPIRED"
    category = "transaction"


class InvalidSessionStateError(X402Error):
    """The session's status does not allow this step, such as cancelling after signing."""

    code = "INVALID_SESSION_STATE"
    category = "transaction"


class SignatureFailedError(X402Error):
    """The signer failed, or returned a signature that does not verify. Nothing was sent."""

    code = "SIGNATURE_FAILED"
    category = "runtime"


class TransactionFailedError(X402Error):
    """The transaction failed, in simulation (`tx_signature` is null) or on the cluster. The amount did not move."""

    code = "TRANSACTION_FAILED"
    category = "transaction"


class PaymentOutcomeUnknownError(X402Error):
    """A signed payment has left, and the cluster has not shown what became of it."""

    code = "PAYMENT_OUTCOME_UNKNOWN"
    category = "transaction"


class PaymentNotDeliveredError(X402Error):
    """The seller was paid and did not deliver."""

    code = "PAYMENT_NOT_DELIVERED"
    category = "transaction"


class NetworkError(X402Error):
    """A host could not be reached or did not answer. `error_type` is connect, dns, tls, timeout or reset, and `rpc_endpoint` or `host` names it."""

    code = "NETWORK_ERROR"
    category = "network"


class RPCError(X402Error):
    """A Solana RPC node answered with an error."""

    code = "RPC_ERROR"
    category = "network"


class UpstreamError(X402Error):
    """The server that a tool calls answered with an error status."""

    code = "UPSTREAM_ERROR"
    category = "network"


class RateLimitExceededError(X402Error):
    """Too many calls were made, by the operator's rule or another server's."""

    code = "RATE_LIMIT_EXCEEDED"
    category = "rate_limit"


class X402TimeoutError(X402Error):
    """The call did not finish within its time limit."""

    code = "TIMEOUT"
    category = "network"


class CircuitOpenError(X402Error):
    """The tool failed several times in a row, so it is being rested. Nothing was sent."""

    code = "CIRCUIT_OPEN"
    category = "network"


class StorageError(X402Error):
    """The ledger cannot be read or written, so spending has stopped."""

    code = "STORAGE_ERROR"
    category = "runtime"


class InternalError(X402Error):
    """Bursar has a bug. Other calls are not affected."""

    code = "INTERNAL_ERROR"
    category = "runtime"
