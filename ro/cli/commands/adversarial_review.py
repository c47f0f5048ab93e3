"""Challenge the design and the assumptions of your change: `ro review --adversarial`.

Example: ro adversarial-review "the retry logic"
"""

GROUP = "Review"
STANDS_FOR = ("review", "--adversarial")
