# The key comes from OPENROUTER_API_KEY.
name: qwen/qwen3-vl-235b-a22b-instruct
base_url: https://openrouter.ai/api/v1
