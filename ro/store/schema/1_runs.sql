-- Times are Unix seconds. Paths are bytes, since a name need not be UTF-8.
CREATE TABLE runs (
    number INTEGER PRIMARY KEY,
    id TEXT NOT NULL UNIQUE,
    kind TEXT NOT NULL,
    status TEXT NOT NULL,
    project BLOB NOT NULL,
    chat TEXT,
    parent TEXT,  -- the run that this one resumes or undoes
    title TEXT NOT NULL,
    created REAL NOT NULL,
    ended REAL,
    pid INTEGER,
    mark TEXT,  -- in the environment of all that the worker starts
    cancel_requested INTEGER NOT NULL DEFAULT 0,
    provider TEXT,
    exit_code INTEGER,
    error TEXT,
    writing_since REAL,
    before TEXT,  -- JSON snapshots
    after TEXT,
    changed TEXT NOT NULL DEFAULT '[]',
    undone INTEGER NOT NULL DEFAULT 0,
    request TEXT NOT NULL,
    details TEXT NOT NULL DEFAULT '{}',
    answer TEXT
);
CREATE INDEX runs_by_project ON runs (project, number);
CREATE INDEX runs_by_chat ON runs (project, chat, number);
CREATE INDEX runs_unfinished ON runs (number) WHERE ended IS NULL;
CREATE INDEX runs_writing ON runs (project, ended) WHERE writing_since IS NOT NULL;

CREATE VIRTUAL TABLE run_words USING fts5(
    words, content = '', tokenize = "porter unicode61 remove_diacritics 2 categories 'L* N* Co M*'"
);

CREATE TABLE attempts (
    number INTEGER PRIMARY KEY,
    run INTEGER NOT NULL REFERENCES runs,
    step TEXT NOT NULL,
    provider TEXT NOT NULL,
    outcome TEXT NOT NULL,
    started REAL NOT NULL,
    ended REAL,
    session TEXT NOT NULL DEFAULT '',
    input_tokens INTEGER NOT NULL DEFAULT 0,
    cached_tokens INTEGER NOT NULL DEFAULT 0,
    output_tokens INTEGER NOT NULL DEFAULT 0,
    cost_usd REAL,
    message TEXT NOT NULL DEFAULT '',
    said TEXT NOT NULL DEFAULT ''
);
CREATE INDEX attempts_by_run ON attempts (run);
CREATE INDEX attempts_by_session ON attempts (session);
CREATE INDEX attempts_spending ON attempts (provider, run, input_tokens, cached_tokens, output_tokens, cost_usd);

CREATE TABLE steps (
    run INTEGER NOT NULL REFERENCES runs,
    name TEXT NOT NULL,
    status TEXT NOT NULL,
    started REAL NOT NULL,
    ended REAL,
    result TEXT,
    UNIQUE (run, name)
);

-- The files that a run's own events say it wrote.
CREATE TABLE named_files (
    run INTEGER NOT NULL REFERENCES runs,
    path BLOB NOT NULL,
    PRIMARY KEY (run, path)
) WITHOUT ROWID;

CREATE TABLE cooldowns (
    provider TEXT PRIMARY KEY,
    until REAL NOT NULL,
    message TEXT NOT NULL
);
