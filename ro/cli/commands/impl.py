"""Check the code against the approved plan: `ro review --plan current`.

Example: ro impl "the migration"
"""

GROUP = "Review"
STANDS_FOR = ("review", "--plan", "current")
