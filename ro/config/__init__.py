"""Settings (declared in keys/), the layers that give them values, and trust in a project's own."""
