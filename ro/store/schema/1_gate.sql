-- Each chat's latest turn.
CREATE TABLE turns (
    chat TEXT PRIMARY KEY,
    asked REAL NOT NULL,
    turn TEXT NOT NULL  -- JSON
);

-- The turns that were waived, and by whom.
CREATE TABLE skips (
    chat TEXT NOT NULL,
    asked REAL NOT NULL,  -- the turn's
    project BLOB NOT NULL,
    by TEXT NOT NULL,
    at REAL NOT NULL,
    PRIMARY KEY (chat, asked)
);

-- Each chat's latest event, to recognise it when a second copy of the plugin delivers it too.
CREATE TABLE hook_events (
    chat TEXT PRIMARY KEY,
    digest TEXT NOT NULL,
    caller TEXT NOT NULL
);
