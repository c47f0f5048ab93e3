description: Split a task among workers in their own copies, merge their parts, and have each family review the other's.
example: ro team 2:claude,1:codex "add CSV export, with docs and tests"
steps:
  - team
  - verify: {retries: 2}
  - review: {by-author: true, cycles: 3}
  - report
