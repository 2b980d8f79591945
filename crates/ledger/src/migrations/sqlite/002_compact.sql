-- Both routes of a transfer count in one budget, and budgets have new keys, so the running totals
-- are added up afresh.
DELETE FROM cursors;
DELETE FROM tallies;

-- Who pays whom through which tools, as JSON: what limits choose by. `session` is its `seq`.
CREATE TABLE subjects (session INTEGER PRIMARY KEY, subject TEXT NOT NULL) STRICT;

INSERT INTO subjects
SELECT sessions.seq, min(subject) FROM journal JOIN sessions ON id = session_id
WHERE subject NOT LIKE '%,"exceeding":%' GROUP BY sessions.seq;

CREATE TABLE new_journal (
    seq     INTEGER PRIMARY KEY,
    meter   TEXT NOT NULL,
    kind    TEXT NOT NULL CHECK (kind IN ('hold', 'release', 'spend')),
    units   TEXT NOT NULL,
    at      INTEGER NOT NULL,
    -- Only if it differs from the session's, as it does while a hold waits to exceed a budget.
    subject TEXT,
    session INTEGER NOT NULL
) STRICT;

INSERT INTO new_journal
SELECT journal.seq, meter, kind, units, at, nullif(journal.subject, subjects.subject),
       coalesce(sessions.seq, 0)
FROM journal LEFT JOIN sessions ON id = session_id LEFT JOIN subjects ON session = sessions.seq;
DROP TABLE journal;
ALTER TABLE new_journal RENAME TO journal;
CREATE INDEX journal_by_meter ON journal (meter);
CREATE INDEX spend_by_date ON journal (meter, at) WHERE kind = 'spend';

-- `record` may now be compressed, and `likeness` is a hash.
CREATE TABLE new_sessions (
    seq          INTEGER PRIMARY KEY,
    id           TEXT NOT NULL UNIQUE,
    agent        TEXT NOT NULL,
    key          TEXT,
    holds_key    INTEGER NOT NULL,
    status       TEXT NOT NULL,
    payee        TEXT NOT NULL,
    tool         TEXT,
    created_at   INTEGER NOT NULL,
    wake_at      INTEGER,
    due_at       INTEGER,
    invoice      TEXT,
    likeness     TEXT NOT NULL,
    alike_until  INTEGER,
    sponsored_id TEXT,
    undelivered  INTEGER NOT NULL,
    record       ANY NOT NULL,
    -- When it was seen to be paid, while it is settled.
    paid_at      INTEGER,
    -- A hash of a link's references, while it is live or settled.
    link         TEXT,
    -- Its batch or series.
    parent       TEXT,
    -- The task budget that it was paid under.
    budget       TEXT,
    -- When it ended unpaid, if it was meant to go out.
    failed_at    INTEGER
) STRICT;

INSERT INTO new_sessions
SELECT seq, id, agent, key, holds_key, status, payee, tool, created_at, wake_at, due_at, invoice,
       substr(iif(likeness LIKE '[%', sha256(likeness), likeness), 1, 32),
       alike_until, sponsored_id, undelivered, record,
       iif(status = 'settled' AND json_valid(record), record ->> '$.state.landing.seen_at', NULL),
       NULL, NULL, NULL, NULL
FROM sessions;
DROP TABLE sessions;
ALTER TABLE new_sessions RENAME TO sessions;

-- The two unique indexes hold even if the code that checks first is wrong. The last term is 0 for
-- the one session that holds a key, and tells apart those that have released it.
CREATE UNIQUE INDEX one_payment_per_key ON sessions (agent, key, (1 - holds_key) * seq)
    WHERE key IS NOT NULL;
CREATE UNIQUE INDEX one_payment_per_invoice ON sessions (invoice) WHERE invoice IS NOT NULL;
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

CREATE UNIQUE INDEX one_payment_per_link ON sessions (link) WHERE link IS NOT NULL;
CREATE INDEX sessions_by_parent ON sessions (parent, status) WHERE parent IS NOT NULL;
CREATE INDEX sessions_by_failure ON sessions (failed_at) WHERE failed_at IS NOT NULL;
CREATE INDEX sessions_paid_late ON sessions (paid_at) WHERE abs(paid_at - created_at) > 60000;

-- What each batch asked for, and which session stands for each of its rows.
CREATE TABLE batches (
    id     TEXT PRIMARY KEY,
    agent  TEXT NOT NULL,
    key    TEXT NOT NULL,
    record TEXT NOT NULL,
    UNIQUE (agent, key)
) STRICT;

-- The limits that agents set for their tasks, each with what it and those below it hold and spent.
CREATE TABLE task_budgets (
    id        TEXT PRIMARY KEY,
    agent     TEXT NOT NULL,
    key       TEXT NOT NULL,
    parent    TEXT,
    opened_at INTEGER NOT NULL,
    ends_at   INTEGER NOT NULL,
    record    TEXT NOT NULL,
    UNIQUE (agent, key)
) STRICT;

CREATE INDEX budgets_by_parent ON task_budgets (parent, opened_at) WHERE parent IS NOT NULL;
CREATE INDEX budgets_by_end ON task_budgets (ends_at);
CREATE INDEX sessions_by_budget ON sessions (budget) WHERE budget IS NOT NULL;

-- The runs of tools with steps, and what each step gave.
CREATE TABLE runs (
    id        TEXT PRIMARY KEY,
    agent     TEXT NOT NULL,
    key       TEXT NOT NULL,
    origin    TEXT NOT NULL,
    version   INTEGER NOT NULL,
    saved_at  INTEGER NOT NULL,
    has_ended INTEGER NOT NULL,
    wake_at   INTEGER,
    -- A session, a batch or a series.
    waits_for TEXT,
    -- When its entries may be deleted, until they are.
    forget_at INTEGER,
    record    TEXT NOT NULL,
    UNIQUE (agent, key)
) STRICT;

CREATE INDEX runs_by_date ON runs (has_ended, saved_at);
CREATE INDEX runs_by_wake ON runs (wake_at) WHERE wake_at IS NOT NULL;
CREATE INDEX runs_to_forget ON runs (forget_at) WHERE forget_at IS NOT NULL;

CREATE TABLE run_entries (
    run    TEXT NOT NULL,
    number INTEGER NOT NULL,
    record TEXT NOT NULL,
    PRIMARY KEY (run, number)
) STRICT;

ALTER TABLE attempts RENAME bytes TO signed;
UPDATE attempts SET signed = compress(signed);

-- This table and `spend` are filled afresh from the sessions.
DROP TABLE words;
CREATE TABLE words (
    block   INTEGER NOT NULL,
    word    TEXT NOT NULL,
    session INTEGER NOT NULL,
    PRIMARY KEY (block, word, session)
) STRICT, WITHOUT ROWID;

-- What was paid, by the start of the quarter of an hour in which it was.
DELETE FROM daily_spend;
ALTER TABLE daily_spend RENAME day TO at;
ALTER TABLE daily_spend RENAME TO spend;

-- The same rows, in a table whose `record` may be compressed. `hash` is that of the text.
CREATE TABLE new_audit (
    seq        INTEGER PRIMARY KEY,
    session_id TEXT,
    record     ANY NOT NULL,
    hash       TEXT NOT NULL
) STRICT;

INSERT INTO new_audit SELECT * FROM audit;
DROP TABLE audit;
ALTER TABLE new_audit RENAME TO audit;
CREATE INDEX audit_by_session ON audit (session_id) WHERE session_id IS NOT NULL;
CREATE TRIGGER audit_is_never_changed BEFORE UPDATE ON audit
BEGIN SELECT RAISE(ABORT, 'the audit log is append-only'); END;
CREATE TRIGGER audit_is_never_removed BEFORE DELETE ON audit
BEGIN SELECT RAISE(ABORT, 'the audit log is append-only'); END;

-- The wallet's sequence accounts, by the seed of each one's address. A payment that settles takes
-- `lamports` from the one that it closed and adds them to the one that it opened.
CREATE TABLE sequence_accounts (
    seed     TEXT PRIMARY KEY,
    lamports INTEGER NOT NULL,
    -- A slot by which it had been opened, on the cluster with this genesis hash.
    slot     INTEGER NOT NULL,
    genesis  TEXT NOT NULL,
    -- The session that has reserved it, and the seed of the account that this one is to open.
    taker    TEXT,
    next     TEXT
) STRICT, WITHOUT ROWID;

-- Large results that no purchase holds, for a short time. `record` is the same in each chunk of one.
CREATE TABLE cached_chunks (
    id        TEXT NOT NULL,
    number    INTEGER NOT NULL,
    agent     TEXT NOT NULL,
    stored_at INTEGER NOT NULL,
    record    TEXT NOT NULL,
    bytes     BLOB NOT NULL,
    PRIMARY KEY (id, number)
) STRICT;

CREATE INDEX cached_by_date ON cached_chunks (stored_at);

-- The settled payments whose block may yet be abandoned.
CREATE TABLE unfinalized (session_id TEXT PRIMARY KEY, record TEXT NOT NULL) STRICT, WITHOUT ROWID;

-- The digests of the keys and references of payments that were read back from the cluster.
CREATE TABLE recovered (digest TEXT PRIMARY KEY, session_id TEXT NOT NULL) STRICT, WITHOUT ROWID;

-- The key of those digests, how far the wallet's history has been compared with the ledger, the
-- former wallets, and the transactions that are refunds, took deposits back or moved to a new key.
CREATE TABLE wallet_state (name TEXT PRIMARY KEY, value TEXT NOT NULL) STRICT, WITHOUT ROWID;
