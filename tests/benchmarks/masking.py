"""Measures how many generated secrets are masked, and how much ordinary code.

detect-secrets gets the same input. The library code is Python's own, npm's, and each folder in
RO_BENCH_DATA/libraries, if there is one. Tests are left out of it, since they hold passwords.
"""

import json
import os
import re
import shutil
import subprocess
import sysconfig
import tempfile
import time
from pathlib import Path

from ro import masking
from tests.benchmarks import masking_cases
from tests.benchmarks.measuring import Row
from tests.support.world import REPO

CASES_OF_A_FORM = 100
LINES = 20_000
CODE = {".py", ".js", ".ts", ".php", ".go", ".rb", ".java", ".kt"}
NOT_LIBRARY = r"(?i)(?:tests?|testdata|spec|samples|examples|site-packages)/|[._]test\.\w+$"
RIVAL = Path(REPO, ".tools/detect-secrets/bin/python")
# Its rules differ by the kind of file. These are one of each kind that it tells apart.
RIVAL_SUFFIXES = (".txt", ".yaml", ".py", ".go", ".cs", ".cpp")
# Its default rules, less the one that asks issuers over the network whether a token is live.
RIVAL_SCAN = """
import json, sys
from detect_secrets.core.scan import scan_file
from detect_secrets.settings import default_settings
with default_settings() as settings:
    settings.disable_filters(
        "detect_secrets.filters.common.is_ignored_due_to_verification_policies"
    )
    found = [
        [(secret.line_number, secret.secret_value) for secret in scan_file(path)]
        for path in json.load(sys.stdin)
    ]
json.dump(found, sys.stdout)
"""


def rival_findings(paths):
    """Return the line and value of each of detect-secrets' findings, for each file."""
    names = json.dumps(list(map(str, paths)))
    return json.loads(subprocess.check_output([RIVAL, "-c", RIVAL_SCAN], input=names, text=True))


def found_by_rival(cases):
    """Count the cases where a finding holds the whole value, under any kind of file name."""
    missed = cases
    for suffix in RIVAL_SUFFIXES:
        with tempfile.TemporaryDirectory() as folder:
            paths = [Path(folder, f"{number}{suffix}") for number in range(len(missed))]
            for path, case in zip(paths, missed, strict=True):
                path.write_bytes(case.text.encode())
            findings = zip(missed, rival_findings(paths), strict=True)
        missed = [
            case for case, found in findings if not any(case.value in value for _, value in found)
        ]
    return len(cases) - len(missed)


def generated(part, compared=False):
    cases = masking_cases.cases(part, CASES_OF_A_FORM)
    ours = sum(
        masking.Masker().mask(case.text) == case.before + "[masked]" + case.after for case in cases
    )
    theirs = 100 * found_by_rival(cases) / len(cases) if compared else None
    name = f"Secrets masked whole, {part.replace('_', ' ')} forms"
    return Row(name, 100 * ours / len(cases), theirs, 99, "%", at_least=True)


def libraries():
    yield "Python's library", Path(sysconfig.get_path("stdlib"))
    yield "npm", Path(shutil.which("npm")).resolve().parents[1]
    if data := os.environ.get("RO_BENCH_DATA"):
        yield from ((folder.name, folder) for folder in sorted(Path(data).glob("libraries/*")))


def code_in(folder):
    paths = (path for path in sorted(folder.rglob("*")) if path.suffix in CODE and path.is_file())
    return [path for path in paths if not re.search(NOT_LIBRARY, str(path.relative_to(folder)))]


def ordinary(name, folder):
    paths = code_in(folder)
    texts = [path.read_text(encoding="utf-8", errors="replace") for path in paths]
    start = time.perf_counter()
    masked = list(map(masking.Masker().mask, texts))
    middle = time.perf_counter()
    findings = rival_findings(paths)
    end = time.perf_counter()
    lines = "\n".join(texts).split("\n")
    ours = sum(
        before != after for before, after in zip(lines, "\n".join(masked).split("\n"), strict=True)
    )
    theirs = sum(len({line for line, _ in found}) for found in findings)
    yield Row(f"{name}: masked of {LINES:,} lines", ours * LINES / len(lines), target=1, unit="")
    yield Row("The same, of all its lines, beside detect-secrets", ours, theirs, unit="lines")
    megabytes = sum(map(len, texts)) / 10**6
    yield Row("Speed on it", megabytes / (middle - start), megabytes / (end - middle), unit="MB/s")


def measure():
    yield generated("tuning")
    yield generated("set_aside", compared=True)
    for name, folder in libraries():
        yield from ordinary(name, folder)
