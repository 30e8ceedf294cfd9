name: Shop
never: {tools: delete_account}
cases:
  - id: exchange
    say: I want an exchange
    answers:
      order number: It is 7
      email: ada@example.com
    expect: {contains: booked}
    overall:
      effects: [{name: book_exchange, args: {order: 7}}]
      order: [find_order, book_exchange]
  - id: simulated-exchange
    goal: Get an exchange for a wilted plant
    knows: {order number: 7, email: ada@example.com}
    persona: Curt, and in a hurry
    overall:
      tools: [{name: book_exchange, times: 1, result: {booked: true}}]
      outcome: Says that the exchange is booked at no charge
  - id: price
    each: prices.csv
    say: What is the price of a {{ plant }}?
    expect: {contains: "€{{ price }}", effects: [], grounded: true}
  - id: price-as-json
    say: Give me the price of a fern, as JSON
    expect:
      json: {plant: fern, euros: {$min: 10, $max: 15}}
      schema: {type: object, required: [plant, euros]}
