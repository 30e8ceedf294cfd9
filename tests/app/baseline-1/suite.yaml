name: Stored
cases:
  - {id: weak, say: Hello, expect: {route: Plant care}}
  - id: rated
    history: [{user: Hello, agent: Hi}]
    say: My fern is yellow
    expect: {tools: [{name: search_care_notes, args: {query: My fern is yellow}}], outcome: Advises less water}
    never: {contains: password}
  - {id: hours, say: "When are you open?", variables: {shop: 1}, expect: {matches: '8:00'}}
