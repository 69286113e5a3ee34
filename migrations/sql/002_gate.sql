-- The latest task of each conversation in each worktree. A row is replaced whole, so the newest has the greatest number.
CREATE TABLE tasks (
    number       INTEGER PRIMARY KEY,
    conversation TEXT NOT NULL,
    worktree     TEXT NOT NULL,  -- the root folder
    common_dir   TEXT NOT NULL,  -- the Git folder that all its worktrees share
    repository   TEXT NOT NULL,  -- JSON: where this machine keeps the repository
    task         TEXT NOT NULL,  -- JSON
    used_at      INTEGER NOT NULL DEFAULT (unixepoch()),
    UNIQUE (conversation, worktree)
) STRICT;
CREATE INDEX tasks_by_repository ON tasks (common_dir, number);

CREATE TABLE waivers (
    number     INTEGER PRIMARY KEY,
    repository TEXT NOT NULL,  -- the Git folder that all its worktrees share
    tree       TEXT NOT NULL,
    waiver     TEXT NOT NULL   -- JSON
) STRICT;
CREATE INDEX waivers_by_content ON waivers (repository, tree);

-- Open questions and principles. Closing one replaces its entry.
CREATE TABLE memory (
    number     INTEGER PRIMARY KEY,
    repository TEXT NOT NULL,
    id         TEXT NOT NULL,
    entry      TEXT NOT NULL,  -- JSON
    UNIQUE (repository, id)
) STRICT;
