description: Give your change an ordinary and an adversarial review, and sort the findings into fix now and fix later.
argument: focus
example: ro auto-validate "error handling" --fix
steps:
  - review: {adversarial: true, fix: false}
  - report
