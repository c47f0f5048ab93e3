#!/usr/bin/env bash
# Reviews the change that the job's event is about, and exits as `ro review` does.
set -euo pipefail

fail() { echo "::error::Nothing was reviewed: $*"; exit 2; }

ro="$RUNNER_TEMP/ro/venv/bin/ro"
export PATH="$RUNNER_TEMP/ro/node_modules/.bin:$PATH"
export GH_HOST="${GITHUB_SERVER_URL#*://}" GH_REPO="$GITHUB_REPOSITORY"
# Every workflow of the repository posts as the same account, so only a secret marks ro's records.
if [ -z "$RO_POST_SECRET" ]; then
    RO_POST_SECRET="$(printf 'ro post %s' "${CODEX_API_KEY:-$ANTHROPIC_API_KEY}" | git hash-object --stdin)"
fi
export RO_POST_SECRET
[ -n "$CODEX_API_KEY" ] || unset CODEX_API_KEY
[ -n "$ANTHROPIC_API_KEY" ] || unset ANTHROPIC_API_KEY

for switch in "$INPUT_POST" "$INPUT_UPLOAD_SARIF"; do
    [[ "$switch" =~ ^(true|false)$ ]] || fail "post and upload-sarif take true or false."
done
[ "$(git rev-parse --is-shallow-repository)" = false ] ||
    fail "the base needs the full history. Run actions/checkout first, with fetch-depth: 0."

# An upload closes each alert of its ref that it does not list, so it must cover the whole ref.
upload="$INPUT_UPLOAD_SARIF"
if [ -n "$PULL_NUMBER" ]; then
    args=(--pr "$PULL_NUMBER")
    [ "$INPUT_POST" = false ] || args+=(--post)
    [[ "$GITHUB_REF" = refs/pull/* ]] || upload=false
elif [ "$GITHUB_REF" != "refs/heads/$DEFAULT_BRANCH" ]; then
    args=(--scope branch --base "origin/$DEFAULT_BRANCH")
elif git cat-file -e "$BEFORE_PUSH^{commit}" 2>/dev/null; then
    args=(--scope branch --base "$BEFORE_PUSH")
    upload=false
else
    fail "there is no earlier commit of $DEFAULT_BRANCH to compare with."
fi
[ -z "$INPUT_FAIL_ON" ] || args+=(--fail-on "$INPUT_FAIL_ON")
while IFS= read -r line; do
    [ -z "$line" ] || args+=("$line")
done <<<"$INPUT_ARGS"

[ "$upload" = true ] || exec "$ro" review "${args[@]}"

whole="$RUNNER_TEMP/ro/whole.sarif" sarif="$RUNNER_TEMP/ro/review.sarif" code=0
"$ro" review "${args[@]}" --format sarif >"$whole" || code=$?
# GitHub ignores suppressions, and would keep the alerts of dismissed findings open.
jq '.runs[0].results |= map(select(.suppressions | not))' "$whole" >"$sarif"
# Each finding as one line of JSON, in which the runner finds no command.
jq --compact-output '.runs[0].results[]
    | [.properties.id, .ruleId, .locations[0].physicalLocation.artifactLocation.uri, .message.text]
    | map(gsub("##\\["; "# #["))' "$sarif"
if [ "$(jq '.runs[0].invocations[0].executionSuccessful' "$sarif")" = true ]; then
    echo "sarif-file=$sarif" >>"$GITHUB_OUTPUT"
else
    echo "::warning::The review is incomplete, so code scanning keeps its earlier alerts."
fi
exit "$code"
