description: Attack code with new tests, fix what really fails, and keep those tests.
argument: path
example: ro stress src/parser.py --focus "malformed input" --rounds 3
options: {allow-old-failures: true}
steps:
  - stress
  - report
