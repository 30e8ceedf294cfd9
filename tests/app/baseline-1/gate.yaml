targets:
  nursery-test: {backend: demo}
judge: {model: scripted-judge}
