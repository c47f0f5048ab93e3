-- One piece of work, or one plan, through all its rounds of review.
CREATE TABLE works (
    number INTEGER PRIMARY KEY,
    project BLOB NOT NULL,
    key TEXT NOT NULL,  -- '' for the work in hand, which is recognised by its files
    branch BLOB NOT NULL,
    head TEXT,  -- the commit that was checked out at the latest round
    superseded INTEGER NOT NULL DEFAULT 0,
    files TEXT NOT NULL,  -- JSON: each path's first and latest version
    touched REAL NOT NULL
);
CREATE INDEX works_by_project ON works (project, key, touched);

CREATE TABLE rounds (
    work INTEGER NOT NULL REFERENCES works,
    number INTEGER NOT NULL,
    run TEXT NOT NULL,
    chat TEXT,
    created REAL NOT NULL,
    tree TEXT NOT NULL,
    question TEXT NOT NULL,  -- a digest of all else that was asked
    outcome TEXT NOT NULL,
    report TEXT NOT NULL,  -- JSON: who reviewed, and what was not covered
    standings TEXT NOT NULL,  -- JSON: each finding's severity and status after this round
    PRIMARY KEY (work, number)
);

-- What each reviewer has seen, so that the next round sends only what changed.
CREATE TABLE coverage (
    work INTEGER NOT NULL REFERENCES works,
    lens TEXT NOT NULL,  -- a digest of the focus, the kind of review and the models
    provider TEXT NOT NULL,
    files TEXT NOT NULL,  -- JSON: each path's versions, oldest first
    PRIMARY KEY (work, lens, provider)
);

CREATE TABLE findings (
    project BLOB NOT NULL,
    number INTEGER NOT NULL,
    work INTEGER NOT NULL REFERENCES works,
    finding TEXT NOT NULL,  -- JSON
    PRIMARY KEY (project, number)
);
CREATE INDEX findings_by_work ON findings (work);
