description: Plan and build, then review and fix for up to three cycles.
example: ro auto-plan "move the settings into one module"
steps:
  - plan
  - build
  - review: {cycles: 3}
  - report
