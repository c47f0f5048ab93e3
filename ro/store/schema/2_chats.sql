-- The chat `listener` has been told the transcript of `chat` up to `position`.
CREATE TABLE chat_links (
    chat TEXT NOT NULL,
    listener TEXT NOT NULL,
    position INTEGER NOT NULL,
    at REAL NOT NULL,
    PRIMARY KEY (chat, listener)
);

-- The conversations that ro's runs began, and that have become the user's own chats.
CREATE TABLE opened_chats (chat TEXT PRIMARY KEY);

-- The stretches of chats' work that have an opening snapshot, and no closing one yet.
CREATE TABLE chat_spans (
    run TEXT PRIMARY KEY,  -- the id that it will have as a run
    project BLOB NOT NULL,
    span TEXT NOT NULL,  -- JSON
    is_idle INTEGER NOT NULL DEFAULT 0  -- it ended with no tool used, and awaits clearing
);
