plugins: [checks.py, haggler.py, mailbox_backend.py]
targets:
  shop: {backend: python, function: "shop.py:reply"}
  by-mail: {backend: mailbox, subject: Support}
