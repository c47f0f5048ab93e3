description: Build until the tests pass and the reviewer agrees, for up to five cycles.
example: ro auto-ralph "make the parser tests pass" --verify pytest
tests: wanted
steps:
  - build
  - review: {cycles: 5}
  - report
