# shellcheck shell=bash
# Each runner has a folder of its own, since a test copies the one that it needs.
javascript_tools() {
    node_tools node/vitest vitest@4.1.12
    node_tools node/jest jest@30.5.2
    node_tools node/managers pnpm@10.34.11 yarn@1.22.22
    node_tools node/berry @yarnpkg/cli-dist@4.19.0
}

once node "$(declare -f javascript_tools | cksum)" javascript_tools
