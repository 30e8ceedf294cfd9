# pip install -r requirements.txt
# gate run suite.yaml
targets:
  shop:
    backend: http
    url: http://127.0.0.1:8000/chat
    body: {message: "{{ message }}", thread: "{{ conversation }}"}
    reply: $.answer
    start: uvicorn app:app --port 8000
    traces: true
