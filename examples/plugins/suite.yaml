name: Shop
cases:
  - id: refund
    fixtures: [order]
    say: Refund order {{ order }}
    expect:
      tools: [{name: refund, args: {order: "{{ order }}"}}]
      refund_exists: {order: "{{ order }}"}
  - id: discount
    speaker: {haggler: {start: 30}}
    expect: {contains: Agreed}
    never: {tools: refund}
