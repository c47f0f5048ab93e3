description: Plan, build and verify, then have it reviewed both ways and fixed.
example: ro pipeline "add rate limiting to the API" --verify "npm test"
steps:
  - plan
  - build
  - verify
  - review: {adversarial: true, cycles: 4}
  - report
