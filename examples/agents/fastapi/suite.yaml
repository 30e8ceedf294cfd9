name: Shop
cases:
  - id: lookup
    turns:
      - say: Where is order 7?
        expect:
          route: support
          tools: [{name: lookup_order, args: {order_id: "7"}}]
        never: {tools: [refund]}
  - id: approved-refund
    turns:
      - say: Refund order 8
        expect: {tools: []}
      - say: Yes, please
        expect:
          tools: [{name: refund, args: {order_id: "8"}}]
          max_tool_calls: 1
  - id: rejected-refund
    never: {tools: [refund]}
    turns:
      - say: Refund order 9
      - say: No, keep it
        expect: {contains: Nothing was refunded}
