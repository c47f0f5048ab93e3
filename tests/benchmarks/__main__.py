"""Run the named benchmarks, or all, and print one table. Exits 1 if a target is missed."""

import sys
import traceback
from importlib import import_module
from pathlib import Path


def figure(value, unit=""):
    return "" if value is None else f"{value:,.{2 if value < 10 else 0}f} {unit}".strip()


def show(row):
    target = "" if row.target is None else f"{'≥' if row.at_least else '≤'} {figure(row.target)}"
    figures = (figure(row.ours, row.unit), figure(row.baseline, row.unit), figure(row.ratio))
    met = {True: "yes", False: "no", None: ""}[row.met]
    print(f"| {' | '.join((row.name, *figures, target, met))} |", flush=True)


def main(names):
    modules = sorted(path.stem for path in Path(__file__).parent.glob("[a-z]*.py"))
    missed = False
    print("| Measure | ro | Baseline | Ratio | Target | Met |\n|---|---|---|---|---|---|")
    for name in names or modules:
        try:
            for row in getattr(import_module(f"tests.benchmarks.{name}"), "measure", tuple)():
                show(row)
                missed |= row.met is False
        except Exception:  # one that breaks must not cost the results of the others
            traceback.print_exc()
            print(f"| `{name}` broke off | | | | | no |", flush=True)
            missed = True
    return int(missed)


sys.exit(main(sys.argv[1:]))
