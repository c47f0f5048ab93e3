description: Plan, write blind tests, build, stress, and have an ordinary and an adversarial review.
example: ro forge --quick "add a token bucket rate limiter"
options: {allow-old-failures: true}
steps:
  - plan
  - spec
  - tests
  - build
  - verify
  - stress: {rounds: 3}
  - review: {adversarial: true, cycles: 4}
  - report
presets:
  quick: {rounds: 1}
  thorough: {test-writers: 3, builders: "2:claude,1:codex", rounds: 5, attackers: 3}
