targets:
  agent:
    backend: python
    function: agent.py:reply
