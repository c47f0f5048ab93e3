CREATE TABLE trust (
    project TEXT NOT NULL,
    item TEXT NOT NULL,
    digest TEXT NOT NULL,
    granted INTEGER NOT NULL,
    PRIMARY KEY (project, item)
) WITHOUT ROWID;
