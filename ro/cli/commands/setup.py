"""Check the providers, the config and what the hosts load: `ro doctor`.

Example: ro setup
"""

GROUP = "Set-up"
STANDS_FOR = ("doctor",)
