name: Stored
cases:
  - {id: weak, say: Hello, expect: {route: Wrap up}}
  - {id: rated, say: When are you open?, expect: {outcome: Gives the opening hours}}
  - {id: tagged, say: Hello, expect: {route: Greeting}, tags: slow}
  - {id: new-name, say: Goodbye, expect: {route: Wrap up}}
  - {id: forbidden, say: Hello, never: {contains: scripted}}
  - {id: goal, goal: Ask when they are open, max_turns: 3, expect: {contains: "8:00"}}
