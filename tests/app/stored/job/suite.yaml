name: Suite
cases:
- id: c0
  say: Hello
  expect:
    route: Greeting
- id: c1
  say: Hello
  expect:
    route: Greeting
