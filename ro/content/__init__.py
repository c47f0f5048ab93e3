"""Reading rules, agents, skills and contexts: the Markdown that ro ships and that users add."""
