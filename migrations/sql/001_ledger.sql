CREATE TABLE reviews (
    number     INTEGER PRIMARY KEY,
    id         TEXT NOT NULL UNIQUE,
    worktree   TEXT NOT NULL,  -- the root folder
    repository TEXT NOT NULL,  -- JSON: where this machine keeps the repository
    is_trial   INTEGER NOT NULL -- made by `doctor --run`, and left out of listings
) STRICT;
CREATE INDEX reviews_by_worktree ON reviews (worktree, number);

-- Apart from `reviews`, so that finding a review never pages through bundles.
CREATE TABLE bundles (
    review_id TEXT PRIMARY KEY REFERENCES reviews (id) ON DELETE CASCADE,
    bundle    TEXT NOT NULL    -- RFC 8785 JSON; the review's first event holds its digest
) STRICT;

CREATE TABLE events (
    number    INTEGER PRIMARY KEY AUTOINCREMENT,
    review_id TEXT NOT NULL REFERENCES reviews (id) ON DELETE CASCADE,
    position  INTEGER NOT NULL,
    record    TEXT NOT NULL,   -- RFC 8785 JSON, exactly the bytes that were hashed
    hash      TEXT NOT NULL,
    UNIQUE (review_id, position)
) STRICT;

-- A review goes whole, with its row in `reviews`, or not at all.
CREATE TRIGGER bundles_are_never_updated BEFORE UPDATE ON bundles
BEGIN SELECT RAISE(ABORT, 'the ledger is append-only'); END;
CREATE TRIGGER bundles_are_never_deleted BEFORE DELETE ON bundles
WHEN EXISTS (SELECT 1 FROM reviews WHERE id = OLD.review_id)
BEGIN SELECT RAISE(ABORT, 'the ledger is append-only'); END;
CREATE TRIGGER events_are_never_updated BEFORE UPDATE ON events
BEGIN SELECT RAISE(ABORT, 'the ledger is append-only'); END;
CREATE TRIGGER events_are_never_deleted BEFORE DELETE ON events
WHEN EXISTS (SELECT 1 FROM reviews WHERE id = OLD.review_id)
BEGIN SELECT RAISE(ABORT, 'the ledger is append-only'); END;

-- The first reply to each call that changed something.
CREATE TABLE receipts (
    request_id     TEXT PRIMARY KEY,
    request_digest TEXT NOT NULL,
    reply          TEXT NOT NULL,
    review_id      TEXT REFERENCES reviews (id) ON DELETE CASCADE -- the one that it changed, if any
) STRICT;
CREATE INDEX receipts_by_review ON receipts (review_id);

-- Evidence that is not done yet. A row leaves in the transaction that records its result.
CREATE TABLE queue (
    number      INTEGER PRIMARY KEY,
    review_id   TEXT NOT NULL REFERENCES reviews (id) ON DELETE CASCADE,
    evidence_id TEXT NOT NULL,
    job         TEXT NOT NULL, -- JSON, without the values of passed variables
    UNIQUE (review_id, evidence_id)
) STRICT;

-- The latest runs that passed, for reuse. A cache: losing a row costs one run.
CREATE TABLE passes (
    key      TEXT NOT NULL UNIQUE, -- covers the files, the command, the toolchain and the dependencies
    observed TEXT NOT NULL         -- JSON
) STRICT;

-- Configurations that the user trusted with `agent-review trust`.
CREATE TABLE trusted_configs (
    repository TEXT NOT NULL,  -- the Git folder that all its worktrees share
    digest     TEXT NOT NULL,
    PRIMARY KEY (repository, digest)
) STRICT;

-- Dismissals that later findings on the same code inherit.
CREATE TABLE dismissals (
    repository  TEXT NOT NULL,
    fingerprint TEXT NOT NULL,
    judgement   TEXT NOT NULL, -- JSON
    PRIMARY KEY (repository, fingerprint)
) STRICT;
