# A server on this machine, which needs no key. Set model.name to what it serves.
base_url: http://127.0.0.1:8000/v1
# A small machine answers one call at a time, and a small model that rambles would do so for minutes.
concurrency: 1
max_completion_tokens: 512
timeout: 300
