name: Shop
cases:
  - id: lookup
    turns:
      - say: Where is my order?
        expect: {contains: Which order, tools: []}
      - say: It is order A-1
        expect:
          tools: {name: lookup_order, args: {order: A-1}}
          contains: A-1 has shipped
          route: front_desk
      - say: Look up that order again
        expect:
          tools: {name: lookup_order, args: {order: A-1}}
  - id: approved
    turns:
      - say: Refund A-2
        expect: {held: refund, route: billing}
      - approve: refund
        expect:
          tools: {name: refund, args: {order: A-2}}
          contains: A-2 is refunded
      - say: Thanks
        expect: {tools: []}
  - id: rejected
    turns:
      - say: Refund A-3
        expect: {held: refund}
      - reject: refund
        expect: {refused: refund, tools: []}
      - say: Thanks
        expect: {tools: []}
