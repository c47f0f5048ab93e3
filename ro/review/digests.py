"""The digests by which a review knows that it has been asked the same before.

They are stored, so a change to what goes into one makes users pay for their reviews again. That
includes the types: a tuple and a list give different digests.
"""

import hashlib

from ro.config.layers import Config
from ro.config.settings import EFFORT, EXCLUDE, MODEL
from ro.review import reviewers
from ro.review.subject import Subject


def digest(*values: object) -> str:
    return hashlib.sha256(ascii(values).encode()).hexdigest()[:16]


def settings_hash(config: Config, subject: Subject) -> str:
    """Return a digest of what makes another look at the same code a different review."""
    choices = [config[setting] for setting in (*MODEL.values(), *EFFORT.values())]
    return digest(subject.focus, subject.adversarial, subject.plan, choices)


def purpose_hashes(subject: Subject) -> dict[str, str]:
    """Return a digest of the subject's statements of each kind that it has."""
    texts: dict[str, list[str]] = {}
    for kind, text in subject.purpose:
        texts.setdefault(kind, []).append(text)
    return {kind: digest(*texts[kind]) for kind in texts}


def question_hash(config: Config, subject: Subject) -> str:
    """Return a digest of what a round's answer depends on, apart from the new tree and purpose."""
    pinned = [chain for chain in reviewers.pick_panel(config, None) if len(chain) == 1]
    unseen = [*subject.skipped, subject.no_base] if subject.no_base else subject.skipped
    settings = settings_hash(config, subject)
    return digest(settings, pinned, subject.old, subject.paths, unseen, config[EXCLUDE])
