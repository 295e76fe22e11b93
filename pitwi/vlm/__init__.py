"""The client of a vision-language model: endpoints, messages, replies and costs."""
