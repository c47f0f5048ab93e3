"""What goes to a reviewer, who that is, and reading the reply."""
