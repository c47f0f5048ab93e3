from ro.cli import output
from ro.cli.views import summary
from ro.runs.records import RunRecord


def show(record: RunRecord) -> None:
    if record.answer:
        output.show_markdown(record.answer)
    for opinion in record.details.get("opinions", ()):
        if opinion["answer"] is None:
            output.say(
                f"No answer from {opinion['provider']} ({opinion['outcome']}): {opinion['error']}"
            )
        elif opinion["same_family"]:
            output.say(
                f"{opinion['provider']} is of the same family as this chat, so its opinion is not independent."
            )
    if left_out := record.details.get("left_out"):
        output.say(
            "Not sent: "
            + summary.list_names([f"{item['file']} ({item['reason']})" for item in left_out])
        )
