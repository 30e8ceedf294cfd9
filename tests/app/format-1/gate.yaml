targets:
  nursery-test: {backend: demo}
ignore:
  - {check: route, case: known, reason: A stored waiver}
