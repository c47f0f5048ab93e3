"""Plays `gradle test` with init.gradle on the Java that jvm_projects.py writes, without a JVM."""

import json
import os
import re
import sys
from pathlib import Path
from types import SimpleNamespace


def load_calc():
    text = Path("core/src/main/java/calc/Calc.java").read_text()
    methods = {}
    for name, parameters, body in re.findall(r"(\w+)\((.*)\) \{ return (.*);", text):
        body = re.sub(r"/ (\d+)$", r"// \1", body)
        methods[name] = eval(f"lambda {parameters.replace('int ', '')}: {body}")
    return SimpleNamespace(**methods)


def fail(task, cause):
    print(f"* What went wrong:\nExecution failed for task '{task}'.\n> {cause}\n")
    return False


def run_class(source, reports, calc):
    name = f"{source.parent.name}.{source.stem}"
    tests = re.findall(r"void (\w+)\(\) \{ assertTrue\((.*)\);", source.read_text())
    passed = {title: eval(condition, {"Calc": calc}) for title, condition in tests}
    failure = '<failure message="java.lang.AssertionError" type="java.lang.AssertionError"/>'
    cases = "".join(
        f'<testcase name="{title}" classname="{name}">{"" if is_ok else failure}</testcase>'
        for title, is_ok in passed.items()
    )
    (reports / f"TEST-{name}.xml").write_text(f'<testsuite name="{name}">{cases}</testsuite>')
    return all(passed.values())


def run_module(module, calc):
    sources = sorted(Path(module).resolve().glob("src/test/java/*/*.java"))
    for source in sources:
        if not all(hasattr(calc, name) for name in re.findall(r"Calc\.(\w+)", source.read_text())):
            print(f"{source}:8: error: cannot find symbol")
            return fail(f":{module}:compileTestJava", "Compilation failed")
    reports = Path(module, "build/test-results/test").resolve()
    reports.mkdir(parents=True, exist_ok=True)
    for old in reports.iterdir():
        old.unlink()
    settings = {}
    if "RO_GRADLE_SETTINGS" in os.environ:
        settings = json.loads(Path(os.environ["RO_GRADLE_SETTINGS"]).read_text())
        notes = Path(settings["notes"])
        notes.mkdir(exist_ok=True)
        (notes / module).write_text(f"{module}\n{reports}")
    pattern = settings.get("chosen") or ".*"
    chosen = [source for source in sources if re.fullmatch(pattern, f"{source.stem}.class")]
    outcomes = [run_class(source, reports, calc) for source in chosen]
    return all(outcomes) or fail(f":{module}:test", "There were failing tests.")


if __name__ == "__main__":
    outcomes = [run_module(module, load_calc()) for module in ("core", "app")]
    print("BUILD SUCCESSFUL" if all(outcomes) else "BUILD FAILED")
    sys.exit(not all(outcomes))
