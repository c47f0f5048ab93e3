description: Review the work in hand both ways at once, and sort the findings into fix now and fix later.
argument: focus
example: ro auto-validate "error handling" --fix
steps:
  - review: {adversarial: true, fix: false}
  - report
