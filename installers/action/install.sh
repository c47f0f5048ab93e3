#!/usr/bin/env bash
# Installs ro from this checkout, and the reviewers that have a key, under $RUNNER_TEMP/ro.
set -euo pipefail

source="$(cd "$(dirname "$0")/../.." && pwd)"
packages=()
[ -z "$INSTALL_CODEX" ] || packages+=("@openai/codex@$INSTALL_CODEX")
[ -z "$INSTALL_CLAUDE" ] || packages+=("@anthropic-ai/claude-code@$INSTALL_CLAUDE")
if [ ${#packages[@]} -eq 0 ]; then
    echo "::error::Nothing was reviewed: give codex-api-key or anthropic-api-key." \
        "A pull_request event from a fork gets no secrets."
    exit 3
fi

# Away from the workspace, whose .npmrc and Python modules belong to the change under review.
mkdir -p "$RUNNER_TEMP/ro"
cd "$RUNNER_TEMP/ro"
"$PYTHON" -m venv venv
venv/bin/pip install --quiet --disable-pip-version-check "$source"
npm install --prefix . --no-audit --no-fund "${packages[@]}"

# A runner of your own outlives the job, so its system is left as it is.
if [ "$RUNNER_OS" = Linux ] && [ "${RUNNER_ENVIRONMENT:-}" = github-hosted ]; then
    # Ubuntu 24.04 denies the user namespaces that the sandboxes need.
    sudo sysctl -e -w kernel.apparmor_restrict_unprivileged_userns=0
    sudo apt-get update -qq
    sudo apt-get install -y -qq bubblewrap socat
fi
