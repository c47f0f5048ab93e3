"""The run: its record, its worker, and asking providers with retries and fallback."""
