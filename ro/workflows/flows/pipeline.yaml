description: Plan, build and verify, then have an ordinary and an adversarial review, and fix the findings.
example: ro pipeline "add rate limiting to the API" --verify "npm test"
steps:
  - plan
  - build
  - verify
  - review: {adversarial: true, cycles: 4}
  - report
