# The key comes from OPENAI_API_KEY.
name: gpt-5.4
base_url: https://api.openai.com/v1
