-- A plan's findings and rounds are those of the work with the key `plan:<number>`.
CREATE TABLE plans (
    number INTEGER PRIMARY KEY,
    project BLOB NOT NULL,
    chat TEXT NOT NULL,  -- '' in a terminal
    source BLOB NOT NULL,  -- its file; empty if it came on stdin
    text TEXT NOT NULL,  -- as it last was
    touched REAL NOT NULL,
    approval TEXT,  -- JSON, with the frozen text
    UNIQUE (project, chat, source)
);
