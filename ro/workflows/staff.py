"""Who takes a role."""

from ro.config.layers import Config
from ro.config.settings import HOSTS, ROLES
from ro.providers.protocol import Outcome
from ro.runs import provider_choice, records
from ro.workflows.job import Job
from ro.workflows.options import SWAP, Options


def other(provider: str) -> str:
    return next(name for name in HOSTS if name != provider)


def choice(config: Config, options: Options, role: str) -> str:
    """The role's first choice. Those who check are of the other family than the builder, unless the user chose."""
    if role in ("reviewer", "tester", "attacker") and not chosen(config, role):
        return other(choice(config, options, "builder"))
    swapped = options[SWAP] and role in ("builder", "tester", "attacker", "fixer")
    return other(config[ROLES[role]]) if swapped else config[ROLES[role]]


def chosen(config: Config, role: str) -> str:
    """Whom the user has given the role to, if anyone."""
    return config[ROLES[role]] if config.lookup(ROLES[role]).origin != "default" else ""


def builder(job: Job) -> str:
    """Whoever built the work mends it."""
    return next(iter(job.authors), None) or choice(job.config, job.options, "builder")


def checker(job: Job, role: str) -> str:
    """The family that did not build the work, unless the user has chosen."""
    if job.authors and not chosen(job.config, role):
        return other(builder(job))
    return choice(job.config, job.options, role)


def in_order(job: Job, first: str) -> list[str]:
    """Whoever failed to log in comes last, so that a team does not try that login again and again."""
    refused = {
        attempt.provider
        for attempt in records.get(job.run.id).attempts()
        if attempt.outcome == Outcome.LOGIN
    }
    return sorted(
        provider_choice.allowed_agents(job.config),
        key=lambda name: (name in refused, name != first),
    )
