name: Stored
cases:
  - {id: tool, say: My fern has yellow leaves, expect: {tools: search_care_notes}}
  - {id: known, say: Hello, expect: {route: Wrap up}}
  - {id: forbidden, say: Hello, never: {contains: scripted}}
  - {id: later, say: Goodbye, expect: {route: Wrap up}}
