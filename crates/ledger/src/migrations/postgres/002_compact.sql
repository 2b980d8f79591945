-- The SQLite migration of this name explains these steps. Records stay text here.

-- Waits for a write of the release before.
SELECT FROM ledger FOR UPDATE;

DELETE FROM cursors;
DELETE FROM tallies;

CREATE TABLE subjects (session BIGINT PRIMARY KEY, subject TEXT NOT NULL);

ALTER TABLE attempts RENAME bytes TO signed;

CREATE TABLE new_words (
    block   BIGINT NOT NULL,
    word    TEXT COLLATE "C" NOT NULL,
    session BIGINT NOT NULL,
    PRIMARY KEY (block, word, session)
);

CREATE TABLE sequence_accounts (
    seed     TEXT COLLATE "C" PRIMARY KEY,
    lamports BIGINT NOT NULL,
    slot     BIGINT NOT NULL,
    genesis  TEXT NOT NULL,
    taker    TEXT,
    next     TEXT
);

CREATE TABLE unfinalized (session_id TEXT PRIMARY KEY, record TEXT NOT NULL);
CREATE TABLE recovered (digest TEXT PRIMARY KEY, session_id TEXT NOT NULL);
CREATE TABLE cached_chunks (
    id        TEXT NOT NULL,
    number    BIGINT NOT NULL,
    agent     TEXT NOT NULL,
    stored_at BIGINT NOT NULL,
    record    TEXT NOT NULL,
    bytes     BYTEA NOT NULL,
    PRIMARY KEY (id, number)
);
CREATE INDEX cached_by_date ON cached_chunks (stored_at);
CREATE TABLE wallet_state (name TEXT PRIMARY KEY, value TEXT NOT NULL);

CREATE TABLE batches (
    id     TEXT PRIMARY KEY,
    agent  TEXT NOT NULL,
    key    TEXT NOT NULL,
    record TEXT NOT NULL,
    UNIQUE (agent, key)
);

CREATE TABLE task_budgets (
    id        TEXT PRIMARY KEY,
    agent     TEXT NOT NULL,
    key       TEXT NOT NULL,
    parent    TEXT,
    opened_at BIGINT NOT NULL,
    ends_at   BIGINT NOT NULL,
    record    TEXT NOT NULL,
    UNIQUE (agent, key)
);
CREATE INDEX budgets_by_parent ON task_budgets (parent, opened_at) WHERE parent IS NOT NULL;
CREATE INDEX budgets_by_end ON task_budgets (ends_at);

CREATE TABLE runs (
    id        TEXT PRIMARY KEY,
    agent     TEXT NOT NULL,
    key       TEXT NOT NULL,
    origin    TEXT NOT NULL,
    version   BIGINT NOT NULL,
    saved_at  BIGINT NOT NULL,
    has_ended BIGINT NOT NULL,
    wake_at   BIGINT,
    waits_for TEXT,
    forget_at BIGINT,
    record    TEXT NOT NULL,
    UNIQUE (agent, key)
);
CREATE INDEX runs_by_date ON runs (has_ended, saved_at);
CREATE INDEX runs_by_wake ON runs (wake_at) WHERE wake_at IS NOT NULL;
CREATE INDEX runs_to_forget ON runs (forget_at) WHERE forget_at IS NOT NULL;

CREATE TABLE run_entries (
    run    TEXT NOT NULL,
    number BIGINT NOT NULL,
    record TEXT NOT NULL,
    PRIMARY KEY (run, number)
);

-- The roles that serve keep working.
DO $$
DECLARE given RECORD;
BEGIN
    FOR given IN SELECT acl.* FROM pg_class, aclexplode(relacl) AS acl
                 WHERE pg_class.oid = 'journal'::regclass AND grantee <> 0
    LOOP
        EXECUTE format(
            'GRANT %s ON subjects, new_words, sequence_accounts, unfinalized, recovered, cached_chunks, wallet_state, '
            'batches, task_budgets, runs, run_entries TO %s',
            given.privilege_type, given.grantee::regrole);
    END LOOP;
END $$;

-- These two are filled afresh from the sessions.
TRUNCATE daily_spend;
ALTER TABLE daily_spend RENAME day TO at;
ALTER TABLE daily_spend RENAME TO spend;
DROP TABLE words;
ALTER TABLE new_words RENAME TO words;

INSERT INTO subjects
SELECT sessions.seq, min(subject) FROM journal JOIN sessions ON id = session_id
WHERE subject NOT LIKE '%,"exceeding":%' GROUP BY sessions.seq;

ALTER TABLE journal ADD session BIGINT, ALTER subject DROP NOT NULL, ALTER seq DROP IDENTITY;
UPDATE journal SET session = sessions.seq, subject = nullif(journal.subject, subjects.subject)
FROM sessions LEFT JOIN subjects ON subjects.session = sessions.seq WHERE id = session_id;
ALTER TABLE journal DROP session_id, ALTER session SET NOT NULL;

ALTER TABLE sessions ALTER seq DROP IDENTITY, ADD paid_at BIGINT, ADD link TEXT, ADD parent TEXT,
    ADD budget TEXT, ADD failed_at BIGINT;
CREATE INDEX sessions_by_failure ON sessions (failed_at) WHERE failed_at IS NOT NULL;
CREATE INDEX sessions_by_budget ON sessions (budget) WHERE budget IS NOT NULL;
DROP INDEX one_payment_per_key, sessions_by_key;
UPDATE sessions SET likeness = left(CASE WHEN likeness LIKE '[%'
    THEN encode(sha256(convert_to(likeness, 'UTF8')), 'hex') ELSE likeness END, 32),
    -- The state comes after an agent's metadata, so the last match is the state's.
    paid_at = CASE WHEN status = 'settled'
        THEN substring(record FROM '.*"seen_at":(\d{1,18})')::BIGINT END;
CREATE UNIQUE INDEX one_payment_per_link ON sessions (link) WHERE link IS NOT NULL;
CREATE INDEX sessions_by_parent ON sessions (parent, status) WHERE parent IS NOT NULL;
CREATE INDEX sessions_paid_late ON sessions (paid_at) WHERE abs(paid_at - created_at) > 60000;
CREATE UNIQUE INDEX one_payment_per_key ON sessions (agent, key, ((1 - holds_key) * seq))
    WHERE key IS NOT NULL;
