-- One row: the cluster's identity and its newest block.
CREATE TABLE cluster (
    seed     BLOB NOT NULL,
    block_ms INTEGER NOT NULL CHECK (block_ms > 0),
    height   INTEGER NOT NULL,
    began_at INTEGER NOT NULL
) STRICT;

CREATE TABLE accounts (
    address BLOB PRIMARY KEY,
    account BLOB NOT NULL
) STRICT, WITHOUT ROWID;

-- Every transaction that landed, in order. The unique message is what makes a resend harmless.
CREATE TABLE transactions (
    id           INTEGER PRIMARY KEY,
    signature    BLOB NOT NULL UNIQUE,
    message_hash BLOB NOT NULL UNIQUE,
    height       INTEGER NOT NULL,
    landed_at    INTEGER NOT NULL,
    wire         BLOB NOT NULL,
    outcome      TEXT NOT NULL
) STRICT;

CREATE TABLE mentions (
    address        BLOB NOT NULL,
    transaction_id INTEGER NOT NULL,
    PRIMARY KEY (address, transaction_id)
) STRICT, WITHOUT ROWID;
