-- The latest reading of each of a provider's windows.
CREATE TABLE quota_windows (
    provider TEXT NOT NULL,
    name TEXT NOT NULL,
    used_percent REAL NOT NULL,
    resets_at REAL,
    read_at REAL NOT NULL,
    is_model_only INTEGER NOT NULL,
    PRIMARY KEY (provider, name)
);
