targets:
  ag-ui:
    backend: ag-ui
    url: http://127.0.0.1:8000/ag-ui
  vercel:
    backend: vercel
    url: http://127.0.0.1:8000/vercel
