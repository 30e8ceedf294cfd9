targets:
  nursery-test: {backend: demo, settle: 0}
judge: {model: scripted-judge, controls: false}
