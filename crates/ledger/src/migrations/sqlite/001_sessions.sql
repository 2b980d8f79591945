-- Times are Unix milliseconds. Amounts are decimal text in an asset's smallest units, because
-- they do not fit a signed 64-bit integer.

CREATE TABLE ledger (
    only_row INTEGER PRIMARY KEY CHECK (only_row = 1),
    network  TEXT NOT NULL,
    wallet   TEXT NOT NULL,
    -- The latest time that any write has used.
    clock    INTEGER NOT NULL,
    -- The last audit record, so that records cut from the end are missed.
    audit_seq  INTEGER NOT NULL DEFAULT 0,
    audit_hash TEXT NOT NULL DEFAULT '',
    -- Where the ledger now is, once this one is retired.
    moved_to TEXT
) STRICT;

-- `record` is the session, as JSON. The other columns are derived from it, for the indexes.
CREATE TABLE sessions (
    seq          INTEGER PRIMARY KEY,
    id           TEXT NOT NULL UNIQUE,
    agent        TEXT NOT NULL,
    key          TEXT,
    holds_key    INTEGER NOT NULL,
    status       TEXT NOT NULL,
    payee        TEXT NOT NULL,
    tool         TEXT,
    created_at   INTEGER NOT NULL,
    -- From when a reconciler has something to do for it, if it has.
    wake_at      INTEGER,
    -- When it expires, for as long as it can.
    due_at       INTEGER,
    -- The payee and reference, while it is live or settled.
    invoice      TEXT,
    -- What two payments must share to be taken for one, and until when this one counts.
    likeness     TEXT NOT NULL,
    alike_until  INTEGER,
    -- A purchase's id on the cluster, which is not our signature.
    sponsored_id TEXT,
    -- Whether it is a purchase that was paid and has no good response.
    undelivered  INTEGER NOT NULL,
    record       TEXT NOT NULL
) STRICT;

-- The two unique indexes hold even if the code that checks first is wrong.
CREATE UNIQUE INDEX one_payment_per_key ON sessions (agent, key) WHERE holds_key = 1;
CREATE UNIQUE INDEX one_payment_per_invoice ON sessions (invoice) WHERE invoice IS NOT NULL;
CREATE INDEX sessions_by_key ON sessions (agent, key) WHERE key IS NOT NULL;
CREATE INDEX sessions_by_agent ON sessions (agent);
CREATE INDEX sessions_by_status ON sessions (status, agent);
CREATE INDEX sessions_in_status ON sessions (status);
CREATE INDEX sessions_by_opening ON sessions (created_at);
CREATE INDEX sessions_by_wake ON sessions (wake_at) WHERE wake_at IS NOT NULL;
CREATE INDEX sessions_by_payee ON sessions (payee);
CREATE INDEX settled_by_payee ON sessions (payee) WHERE status = 'settled';
CREATE INDEX sessions_by_tool ON sessions (agent, tool);
CREATE INDEX sessions_by_date ON sessions (agent, created_at);
CREATE INDEX sessions_by_due ON sessions (due_at) WHERE due_at IS NOT NULL;
CREATE INDEX sessions_by_sponsored_id ON sessions (sponsored_id) WHERE sponsored_id IS NOT NULL;
CREATE INDEX undelivered_sessions ON sessions (seq) WHERE undelivered = 1;
CREATE INDEX sessions_by_likeness ON sessions (likeness, (invoice IS NULL), alike_until)
    WHERE alike_until IS NOT NULL;

-- Every transaction that was ever signed and could have left.
CREATE TABLE attempts (
    signature  TEXT PRIMARY KEY,
    session_id TEXT NOT NULL REFERENCES sessions (id),
    number     INTEGER NOT NULL,
    -- What is sent: a transaction, or for a purchase the header that carries one.
    bytes      BLOB NOT NULL,
    -- For a purchase, the hash of the transaction's message.
    message    TEXT UNIQUE,
    UNIQUE (session_id, number)
) STRICT;

-- What sellers answered. `headers` is JSON, and the body is the chunks in order.
CREATE TABLE contents (
    session_id TEXT PRIMARY KEY REFERENCES sessions (id),
    headers    TEXT NOT NULL,
    stored_at  INTEGER NOT NULL
) STRICT;

CREATE INDEX contents_by_date ON contents (stored_at);

CREATE TABLE chunks (
    session_id TEXT NOT NULL REFERENCES contents (session_id) ON DELETE CASCADE,
    number     INTEGER NOT NULL,
    bytes      BLOB NOT NULL,
    PRIMARY KEY (session_id, number)
) STRICT;

-- Every change to what is held or spent. A spend is dated at its signing.
CREATE TABLE journal (
    seq        INTEGER PRIMARY KEY,
    session_id TEXT NOT NULL REFERENCES sessions (id),
    meter      TEXT NOT NULL,
    kind       TEXT NOT NULL CHECK (kind IN ('hold', 'release', 'spend')),
    units      TEXT NOT NULL,
    at         INTEGER NOT NULL,
    -- Who paid whom through which tools, as JSON: what limits choose by.
    subject    TEXT NOT NULL
) STRICT;

CREATE INDEX journal_by_meter ON journal (meter);
CREATE INDEX spend_by_date ON journal (meter, at) WHERE kind = 'spend';

-- Running totals of the journal up to `head`, with spend from `since` on. Only a cache.
CREATE TABLE cursors (
    budget TEXT PRIMARY KEY,
    head   INTEGER NOT NULL,
    since  INTEGER NOT NULL
) STRICT;

CREATE TABLE tallies (
    budget TEXT NOT NULL,
    grp    TEXT NOT NULL,
    spent  TEXT NOT NULL,
    held   TEXT NOT NULL,
    PRIMARY KEY (budget, grp)
) STRICT, WITHOUT ROWID;

-- An empty `agent` stands for all.
CREATE TABLE freezes (agent TEXT PRIMARY KEY, record TEXT NOT NULL) STRICT;

-- The policy that each origin last decided by, so that a new version is audited once.
CREATE TABLE policies (origin TEXT PRIMARY KEY, source TEXT NOT NULL) STRICT;

-- The bearer tokens in force, by the SHA-256 of their secrets. Revoking one deletes its row.
CREATE TABLE tokens (hash TEXT PRIMARY KEY, record TEXT NOT NULL) STRICT;

-- How many sessions have each status, so that monitoring need not count them.
CREATE TABLE status_counts (status TEXT PRIMARY KEY, total INTEGER NOT NULL) STRICT, WITHOUT ROWID;

-- How many calls failed with each code, in the hour that starts at `hour`.
CREATE TABLE error_counts (
    hour  INTEGER NOT NULL,
    code  TEXT NOT NULL,
    total INTEGER NOT NULL,
    PRIMARY KEY (hour, code)
) STRICT, WITHOUT ROWID;

-- Who wants events. Neither an address nor a secret is here.
CREATE TABLE receivers (id TEXT PRIMARY KEY, record TEXT NOT NULL) STRICT;

-- The outbox. A row is deleted once its event is delivered or given up.
CREATE TABLE deliveries (
    receiver TEXT NOT NULL REFERENCES receivers (id) ON DELETE CASCADE,
    id       TEXT NOT NULL,
    -- Its place among the receiver's events.
    number   INTEGER NOT NULL,
    at       INTEGER NOT NULL,
    due_at   INTEGER NOT NULL,
    failures INTEGER NOT NULL,
    -- The receiver's first failure while this waited.
    failing_since INTEGER,
    record   TEXT NOT NULL,
    PRIMARY KEY (receiver, id)
) STRICT;

CREATE INDEX deliveries_by_number ON deliveries (receiver, number);
CREATE INDEX deliveries_by_due ON deliveries (receiver, due_at, number);
CREATE INDEX deliveries_by_failure ON deliveries (receiver, failing_since);

-- The browsers that approvers have signed in, by the SHA-256 of their cookies.
CREATE TABLE sign_ins (
    hash       TEXT PRIMARY KEY,
    token      TEXT NOT NULL REFERENCES tokens (hash) ON DELETE CASCADE,
    expires_at INTEGER NOT NULL
) STRICT;

-- The words by which a search finds the session of this `seq`.
CREATE TABLE words (
    word    TEXT NOT NULL,
    session INTEGER NOT NULL,
    PRIMARY KEY (word, session)
) STRICT, WITHOUT ROWID;

-- The journal's spend, added up by the start of its day in UTC. No limit is judged by it.
CREATE TABLE daily_spend (
    day   INTEGER NOT NULL,
    meter TEXT NOT NULL,
    agent TEXT NOT NULL,
    units TEXT NOT NULL,
    PRIMARY KEY (day, meter, agent)
) STRICT, WITHOUT ROWID;

-- `hash` is the SHA-256 of the hash before it, in hex, followed by `record`.
CREATE TABLE audit (
    seq        INTEGER PRIMARY KEY,
    session_id TEXT,
    record     TEXT NOT NULL,
    hash       TEXT NOT NULL
) STRICT;

CREATE INDEX audit_by_session ON audit (session_id) WHERE session_id IS NOT NULL;
CREATE TRIGGER audit_is_never_changed BEFORE UPDATE ON audit
BEGIN SELECT RAISE(ABORT, 'the audit log is append-only'); END;
CREATE TRIGGER audit_is_never_removed BEFORE DELETE ON audit
BEGIN SELECT RAISE(ABORT, 'the audit log is append-only'); END;
