description: One family writes tests from a spec alone; the other builds to those tests without the spec.
example: ro blind-test "parse ISO 8601 durations" --test-writers 2
options: {allow-old-failures: true}
steps:
  - spec
  - tests
  - build
  - verify
  - report
