"""Posts a review on its pull request, and keeps the review's ledger there.

`posted_review.py` is the way in. Every request goes through `client.py`, and so through `gh`.
"""
