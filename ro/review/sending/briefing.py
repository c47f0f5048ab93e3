"""TRANSITIONAL: use ro.review.digests."""

from ro.review import digests

digest = digests.digest
lens = digests.settings_hash
