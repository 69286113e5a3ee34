-- Reviews that were made elsewhere. They take no events here, and are never a worktree's latest.
CREATE TABLE imports (
    review_id   TEXT PRIMARY KEY REFERENCES reviews (id) ON DELETE CASCADE,
    imported_at TEXT NOT NULL DEFAULT (strftime('%Y-%m-%dT%H:%M:%fZ')),
    manifest    BLOB,  -- both are present for a signed one, whose signer is checked anew at each use
    signature   BLOB
) STRICT;

-- A dismissal that came with an import goes with it, since nothing could vouch for it afterwards.
CREATE TRIGGER dismissals_leave_with_their_import AFTER DELETE ON imports
BEGIN DELETE FROM dismissals WHERE judgement ->> 'inheritedFrom' = OLD.review_id; END;
