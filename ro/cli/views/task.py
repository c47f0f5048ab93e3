from ro.cli import output
from ro.cli.views import summary
from ro.providers import denials
from ro.runs.records import RunRecord

OUTPUT_LINES = 20


def show(record: RunRecord) -> None:
    details = record.details
    if record.answer:
        output.show_markdown(record.answer)
    if (verify := details.get("verify")) and not verify["passed"]:
        output.say("\n".join(verify["output"].rstrip().split("\n")[-OUTPUT_LINES:]))
    for denial in details.get("denials", ()):
        output.say(f"Denied: {' '.join(denial.split())[:200]}")
    for advice in details.get("denial_advice", ()):
        is_modes_doing = advice == denials.NEEDS_WRITE and details["mode"] == "analyze"
        output.say("`ro build` can change files." if is_modes_doing else advice)
    edited = [path for path in record.changed if path not in details.get("first_files", ())]
    if remembered := [path for path in edited if path.lower().startswith("memory/")]:
        output.say(f"Memory updated: {summary.some(remembered)}")
