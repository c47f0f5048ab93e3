"""Memories to measure on: the cases in memory_cases.txt, among similar generated decisions."""

import itertools
import random
from pathlib import Path
from typing import NamedTuple

SUBJECTS = """invoice preview,order history,customer portal,search page,signup form
admin console,billing report,product feed,payment page,shipping label
user profile,team page,comment thread,review queue,event stream,file browser
mobile client,partner API,email digest,import wizard,export job,audit viewer
pricing table,help widget,status page,booking flow,stock report,ticket inbox
settings screen,image gallery,video player,chat panel,map view,login page
release tool,metrics agent,backup script,docs site,data warehouse
recommendation model,fraud check,address book"""
RULES = """The {} is owned by the {team} team, who review every change to it.
The {} keeps its settings in one typed object, read once at start.
Tests of the {} build their data with factories rather than shared fixtures.
The {} shows at most {n} rows before it asks the user to narrow the filter.
Errors in the {} carry a stable code, so that support can look them up.
The {} was rewritten in {year}; its old module stays until the last customer has moved.
Requests from the {} time out after {n} seconds and are not queued.
The {} logs one line for each request, with its duration and outcome.
Do not add new options to the {} without asking the {team} team.
The {} reads from its own table and never joins across schemas.
Results for the {} are cached for {n} minutes, keyed by account and language.
The {} is deployed separately, after its database changes have run.
Dates in the {} are shown in the reader's locale, with the year in full.
The {} validates input on the server; checks in the browser are only a courtesy.
Changes to the {} need a screenshot or sample output in the pull request.
The {} must answer within {n}0 ms at the 95th percentile.
Only staff with a support role may open another account's {}.
The {} emits a domain event on every update, which other services may consume.
Text in the {} comes from the content team and is not edited in code.
The {} uses the shared HTTP client, which adds tracing headers.
Records behind the {} are kept for {n} months and then removed in small batches.
The {} falls back to an empty state when its data cannot be loaded.
We tried a third-party library for the {} in {year} and went back to our own code.
The {} has a contract test against the previous version of its schema.
New fields in the {} are optional until every client sends them."""
TEAMS = ("platform", "growth", "payments", "core", "data")
BACKGROUND = (
    "This came up in the {team} team's planning in {year}, "
    "after two approaches had grown side by side.",
    "A customer reported a problem, and the review afterwards "
    "found that nobody had written the rule down.",
    "We compared {n} options for cost, risk and the work needed to move the existing code.",
    "New people kept asking about this, and the answers differed from one service to the next.",
)
EFFECTS = (
    "Existing code is brought into line when it is next "
    "touched, and reviewers point to this record.",
    "It takes a little more work up front, and the {team} team will look at it again next year.",
    "Exceptions need a new record that says why, and links back to this one.",
)


class Case(NamedTuple):
    task: str
    decision: str
    paraphrased: bool
    set_aside: bool


def cases():
    groups = (
        Path(__file__).with_name("memory_cases.txt").read_text(encoding="utf-8").split("\n[")[1:]
    )
    return [
        Case(
            *line.split(" => "),
            paraphrased=group.startswith("paraphrased"),
            set_aside=number % 2 == 0,
        )
        for group in groups
        for number, line in enumerate(group.strip().split("\n")[1:], 1)
    ]


def memory(wanted, count, style):
    """The text of `count` decisions, the wanted ones among them, as "bullets" or "ADRs"."""
    chance = random.Random(count)

    def filled(text, *subject):
        return text.format(
            *subject,
            team=chance.choice(TEAMS),
            n=chance.randint(2, 60),
            year=chance.randint(2019, 2026),
        )

    pairs = list(itertools.product(RULES.split("\n"), SUBJECTS.replace("\n", ",").split(",")))
    chance.shuffle(pairs)
    decisions = [
        *wanted,
        *(filled(*pair) for pair in itertools.islice(itertools.cycle(pairs), count - len(wanted))),
    ]
    chance.shuffle(decisions)
    if style == "bullets":
        return "# Decisions\n\n" + "".join(f"- {decision}\n" for decision in decisions)
    return "# Decisions\n" + "".join(
        f"\n## ADR-{number:04}: {' '.join(decision.split()[:5])}\n\nStatus: accepted\n\n"
        f"### Context\n\n{filled(' '.join(chance.sample(BACKGROUND, 2)))}\n"
        f"\n### Decision\n\n{decision}\n\n"
        f"### Consequences\n\n{filled(chance.choice(EFFECTS))}\n"
        for number, decision in enumerate(decisions, 1)
    )
