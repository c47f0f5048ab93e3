"""Cross-model review."""
