from ro.cli import output
from ro.cli.views import summary
from ro.runs.records import Record

LIFTED_BY = {
    "read": "--access write lets it change files.",
    "write": "--access network adds the network; --access full lifts the sandbox; `ro trust` allows the test command.",
    "network": "--access full lifts the sandbox.",
    "full": "Your own deny rules or hooks stopped this.",
}
OUTPUT_LINES = 20


def show(record: Record) -> None:
    details = record.details
    if record.answer:
        output.show_markdown(record.answer)
    if (verify := details.get("verify")) and not verify["passed"]:
        output.say("\n".join(verify["output"].rstrip().split("\n")[-OUTPUT_LINES:]))
    for denial in details.get("denials", ()):
        output.say(f"Denied: {' '.join(denial.split())[:200]}")
    if details.get("denials"):
        output.say("`ro build` can change files." if details["mode"] == "analyze" else LIFTED_BY[details["access"]])
    if remembered := [path for path in record.changed if path.lower().startswith("memory/")]:
        output.say(f"Memory updated: {summary.some(remembered)}")
