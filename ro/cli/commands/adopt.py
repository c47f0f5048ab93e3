"""`ro adopt`."""

from typing import Annotated

import typer

from ro import paths, project
from ro.adoption import offers
from ro.adoption.offers import Offer
from ro.cli import output
from ro.cli.commands import installation
from ro.cli.options import DryRun, Json, Yes
from ro.errors import FAILED, OK, RoError
from ro.hosts.checks import FINE
from ro.install import doctor, sync
from ro.install.record import load_record

Names = Annotated[
    list[str] | None, typer.Argument(metavar="[NAME]...", help="Only these. By default, all.")
]
Remove = Annotated[bool, typer.Option("--remove", help="Take the named copies out again.")]


def command(
    names: Names = None,
    yes: Yes = False,
    remove: Remove = False,
    dry_run: DryRun = False,
    json: Json = False,
) -> int:
    """Give each host the agents, skills, commands and MCP servers that only the other has.

    It lists them and asks. Your originals stay untouched, and `ro install` carries later edits
    over. Exits 1 if something that you asked for had to be left out.

    Example: ro adopt --dry-run
    """
    if remove:
        return _remove(names or [], dry_run, json)
    homes = offers.find_homes()
    record = load_record()
    found = offers.find_offers(homes, record, project.find_root())
    if names:
        known = [each.adoption for each in found] + list(record.adopted)
        _require_known(names, {each.name for each in known}, "is in only one host")
        found = [offer for offer in found if offer.adoption.name in names]
    # What would do more than its original is adopted only by name.
    chosen = [each for each in found if not each.problem and (names or not each.adoption.agreed)]
    notes = offers.describe_uncarried(homes)
    if record.adopted:
        notes.append(f"Adopted earlier: {', '.join(each.name for each in record.adopted)}.")
    listing = _format_offers(found, chosen)
    if listing:
        (output.say if json else output.show)(listing)
    for note in notes:
        output.say(note)

    items = [_offer_json(offer, offer in chosen) for offer in found]
    lacking = bool(names) and len(chosen) < len(found)
    question = f"Adopt {len(chosen)}?"
    if not set(homes).issubset(record.homes):
        question = f"Adopt {len(chosen)}, and run `ro install` for both hosts?"
    if not chosen or not (dry_run or output.confirm(question, yes)):
        value = {"ok": not lacking, "dry_run": dry_run, "changes": [], "notes": notes}
        output.result(json, value | {"items": [] if chosen else items}, "Nothing was adopted.")
        return FAILED if lacking else OK

    outcome = sync.adopt([offer.adoption for offer in chosen], dry_run)
    is_ok = not lacking and not outcome.refused
    summary = f"Adopted {len(chosen)}. New chats will load them."
    if outcome.refused:
        summary = "Adopted, except as noted."
    checks = [check for home in homes for check in doctor.check_skills(home.host)]
    crowded = [f"{check.detail} {check.fix}" for check in checks if check.status != FINE]
    remarks = [*outcome.remarks, *crowded]
    value = installation.outcome_json(outcome, [*notes, *remarks], dry_run)
    if dry_run:
        summary = installation.DRY_RUN
    output.result(json, value | {"ok": is_ok, "items": items}, summary)
    for note in remarks:
        output.say(note)
    return OK if is_ok else FAILED


def _remove(names: list[str], dry_run: bool, json: bool) -> int:
    if not names:
        raise RoError("Name what to remove. `ro uninstall` removes all of it.")
    _require_known(names, {each.name for each in load_record().adopted}, "was adopted")
    outcome = sync.disown(set(names), dry_run)
    summary = "Removed, except as noted." if outcome.stuck else "Removed. The originals stay."
    installation.print_outcome(outcome, summary, outcome.remarks, dry_run, json)
    return FAILED if outcome.stuck or outcome.refused else OK


def _require_known(names: list[str], known: set[str], what: str) -> None:
    for name in names:
        if name not in known:
            raise RoError(f"Nothing named `{name}` {what}.")


def _format_offers(found: list[Offer], chosen: list[Offer]) -> str:
    sections: dict[str, list[str]] = {}
    for offer in sorted(found, key=lambda offer: offer not in chosen):
        adoption = offer.adoption
        heading = f"From {adoption.source.host.title} to {adoption.target.host.title}:"
        remarks = list(adoption.agreed)
        if offer.problem:
            heading = f"Cannot be carried over from {adoption.source.host.title}:"
            remarks = [offer.problem]
        elif offer not in chosen:
            heading = f"{adoption.target.host.title} gets these only with `ro adopt NAME`:"
        if adoption.omitted:
            remarks.append(f"without {', '.join(adoption.omitted)}")
        line = f"  {adoption.kind:8} {adoption.name}  ({paths.short(adoption.file)})"
        sections.setdefault(heading, []).extend([line, *(f"{'':13}{each}" for each in remarks)])
    return "\n".join(line for heading, lines in sections.items() for line in (heading, *lines))


def _offer_json(offer: Offer, is_chosen: bool) -> dict[str, object]:
    adoption = offer.adoption
    return {
        "kind": adoption.kind,
        "name": adoption.name,
        "file": str(adoption.file),
        "from": adoption.source.host.name,
        "to": adoption.target.host.name,
        "adopted": is_chosen,
        "omitted": adoption.omitted,
        "widenings": adoption.agreed,
        "problem": offer.problem,
    }
