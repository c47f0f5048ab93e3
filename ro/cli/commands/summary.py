"""Show the open findings, and the totals of each round: `ro findings`.

Example: ro summary --all
"""

GROUP = "Review"
STANDS_FOR = ("findings",)
