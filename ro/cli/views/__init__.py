"""How runs, findings and plans look in a terminal."""
