-- Copies a ledger's 1,000 payments 999 times, in every table that opening a session reads or
-- writes. Each copy has its own random id, key and reference, so that the indexes are as scattered
-- as real ones. Holds, which cancel out, and all but the first audit record of each are left out.

CREATE TEMP TABLE copies AS
WITH RECURSIVE rounds (round) AS (SELECT 1 UNION ALL SELECT round + 1 FROM rounds WHERE round < 999)
SELECT seq + round * (SELECT max(seq) FROM sessions) AS new_seq,
       'sess_' || {random} AS new_id, {random} AS new_key,
       seq AS old_seq, id AS old_id
FROM rounds CROSS JOIN sessions;

INSERT INTO sessions (seq, id, agent, key, holds_key, status, payee, tool, created_at, invoice,
                      likeness, alike_until, undelivered, record)
SELECT new_seq, new_id, agent, new_key, holds_key, status, payee, tool, created_at,
       payee || ' ' || new_key, new_key || '00000000', alike_until, undelivered, record
FROM copies JOIN sessions ON seq = old_seq;

INSERT INTO subjects SELECT new_seq, subject FROM copies JOIN subjects ON session = old_seq;

CREATE TEMP TABLE spend AS SELECT * FROM journal WHERE kind = 'spend';
INSERT INTO journal
SELECT (SELECT max(seq) FROM spend) + row_number() OVER (ORDER BY new_seq, meter),
       meter, kind, units, at, subject, new_seq
FROM copies JOIN spend ON session = old_seq;

INSERT INTO words
SELECT new_seq / 16384, new_id, new_seq FROM copies
UNION ALL SELECT new_seq / 16384, new_key, new_seq FROM copies ORDER BY 1, 2;
DELETE FROM wallet_state WHERE name = 'unindexed';

CREATE TEMP TABLE openings AS
SELECT * FROM audit WHERE seq IN (SELECT min(seq) FROM audit GROUP BY session_id);
INSERT INTO audit
SELECT new_seq + (SELECT audit_seq FROM ledger), new_id, record, hash
FROM copies JOIN openings ON session_id = old_id;
UPDATE ledger SET audit_seq = (SELECT max(seq) FROM audit);
