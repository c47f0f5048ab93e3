"""`ro report`: one HTML page, which works offline, about a run or a project."""
