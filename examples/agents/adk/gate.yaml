targets:
  shop:
    backend: adk
    url: http://127.0.0.1:8000
    agent: shop
