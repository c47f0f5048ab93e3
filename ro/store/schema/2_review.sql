ALTER TABLE works ADD COLUMN base TEXT;  -- the commit that the work builds on
ALTER TABLE works ADD COLUMN started_over REAL NOT NULL DEFAULT 0;  -- when `--fresh` began it

-- The repository of each project that has a dismissal, which outlasts a worktree that is removed.
CREATE TABLE worktrees (
    project BLOB PRIMARY KEY,
    repository BLOB NOT NULL
);
CREATE INDEX findings_dismissed ON findings (project) WHERE json_extract(finding, '$.status') = 'dismissed';
