"""Remembers which chats were switched between, and how much of each the other has been told."""

import time

from ro import store


def record(chat: str, listener: str, position: int) -> None:
    row = (chat, listener, position, time.time())
    store.query("INSERT OR REPLACE INTO chat_links VALUES (?, ?, ?, ?)", row)
    adopt(chat)
    adopt(listener)


def list_partners(chat: str) -> list[str]:
    """Return the chats that this one was switched to or from, the latest first."""
    sql = "SELECT * FROM chat_links WHERE ? IN (chat, listener) ORDER BY at DESC"
    rows = store.query(sql, (chat,))
    return [row["listener"] if row["chat"] == chat else row["chat"] for row in rows]


def position_told(chat: str, listener: str) -> int:
    sql = "SELECT position FROM chat_links WHERE chat = ? AND listener = ?"
    rows = store.query(sql, (chat, listener))
    return int(rows[0]["position"]) if rows else 0


def adopt(chat: str) -> None:
    """Count a conversation as the user's chat, even if one of ro's runs began it."""
    store.query("INSERT OR IGNORE INTO opened_chats VALUES (?)", (chat,))


def is_adopted(chat: str) -> bool:
    return bool(store.query("SELECT 1 FROM opened_chats WHERE chat = ?", (chat,)))


def is_from_a_run(session: str) -> bool:
    return bool(store.query("SELECT 1 FROM attempts WHERE session = ? LIMIT 1", (session,)))
