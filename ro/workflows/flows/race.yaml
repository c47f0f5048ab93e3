description: Give one task to several builders, rank them by tests, and have the other family review the winner.
example: ro race 2:claude,2:codex "speed up the search" --apply
steps:
  - race
  - review: {fix: false}
  - report: {apply: false, apply-failed: false}
