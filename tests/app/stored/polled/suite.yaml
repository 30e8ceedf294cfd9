name: Suite
cases:
- id: done
  say: Hi
  expect:
    contains: Hi
- id: slow
  turns:
  - say: lookup
    expect:
      tools: lookup
  - say: slow ready
    expect:
      contains: Done at last
