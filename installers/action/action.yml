name: ro review
description: Has Codex or Claude review a pull request or a push, and posts the findings.
inputs:
  codex-api-key:
    description: An OpenAI key, to review with Codex.
    default: ""
  anthropic-api-key:
    description: An Anthropic key, to review with Claude, or to have it stand in for Codex.
    default: ""
  github-token:
    description: Reads the pull request and posts on it.
    default: ${{ github.token }}
  post:
    description: Whether to post the review on the pull request.
    default: "true"
  post-secret:
    description: Signs the record on the pull request. By default it is made from the API key.
    default: ""
  upload-sarif:
    description: Whether to upload a complete review to code scanning.
    default: "false"
  fail-on:
    description: The least severity that fails the job (critical, high, medium or low).
    default: ""
  args:
    description: More arguments for `ro review`, one on each line.
    default: ""
  codex-version:
    description: The release of Codex to install.
    default: 0.177.4
  claude-version:
    description: The release of Claude Code to install.
    default: 2.1.358
runs:
  using: composite
  steps:
    - id: python
      uses: actions/setup-python@v6
      with:
        python-version: "3.12"
        update-environment: false
    - name: Install ro and its reviewers
      shell: bash
      run: bash "$GITHUB_ACTION_PATH/install.sh"
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
        INSTALL_CODEX: ${{ inputs.codex-api-key != '' && inputs.codex-version || '' }}
        INSTALL_CLAUDE: ${{ inputs.anthropic-api-key != '' && inputs.claude-version || '' }}
    - name: Review
      id: review
      shell: bash
      run: bash "$GITHUB_ACTION_PATH/review.sh"
      env:
        CODEX_API_KEY: ${{ inputs.codex-api-key }}
        ANTHROPIC_API_KEY: ${{ inputs.anthropic-api-key }}
        GH_TOKEN: ${{ inputs.github-token }}
        GH_ENTERPRISE_TOKEN: ${{ inputs.github-token }}
        RO_POST_SECRET: ${{ inputs.post-secret }}
        INPUT_POST: ${{ inputs.post }}
        INPUT_UPLOAD_SARIF: ${{ inputs.upload-sarif }}
        INPUT_FAIL_ON: ${{ inputs.fail-on }}
        INPUT_ARGS: ${{ inputs.args }}
        PULL_NUMBER: ${{ github.event.pull_request.number || github.event.issue.pull_request && github.event.issue.number || '' }}
        DEFAULT_BRANCH: ${{ github.event.repository.default_branch }}
        BEFORE_PUSH: ${{ github.event.before }}
    - if: ${{ !cancelled() && steps.review.outputs.sarif-file != '' }}
      uses: github/codeql-action/upload-sarif@v4
      with:
        sarif_file: ${{ steps.review.outputs.sarif-file }}
        category: ro
