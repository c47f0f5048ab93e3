"""The gate: a review of what a chat's turn changed, before the chat may stop."""
