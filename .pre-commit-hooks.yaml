- id: ro-review
  name: ro review (staged changes)
  description: Has Codex or Claude review what is about to be committed.
  entry: ro review --staged
  language: python
  stages: [pre-commit]
  pass_filenames: false
  always_run: true # a commit that only deletes files is a change too
  verbose: true # shows the findings that do not block
  minimum_pre_commit_version: 3.2.0

- id: ro-review-push
  name: ro review (pushed commits)
  description: Has Codex or Claude review the commits that are about to be pushed.
  entry: >-
    sh -c 'if [ -n "$PRE_COMMIT_FROM_REF" ];
    then exec ro review "$PRE_COMMIT_FROM_REF...$PRE_COMMIT_TO_REF" "$@";
    else exec ro review --scope branch "$@"; fi' ro
  language: python
  stages: [pre-push]
  pass_filenames: false
  always_run: true
  verbose: true
  minimum_pre_commit_version: 3.2.0
