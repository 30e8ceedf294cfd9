name: Stored
cases:
  - {id: c0, say: c0, expect: {contains: "yes"}}
  - {id: c1, say: c1, expect: {contains: "yes"}}
  - {id: c2, say: c2, expect: {contains: "yes"}}
  - {id: c3, say: c3, expect: {contains: "yes"}}
