# pip install -r requirements.txt
# OTEL_BSP_SCHEDULE_DELAY=50 uvicorn app:app
# gate run suite.yaml
targets:
  shop:
    backend: http
    url: http://127.0.0.1:8000/chat
    body: {message: "{{ message }}", thread: "{{ conversation }}"}
    reply: $.answer
    traces: true
