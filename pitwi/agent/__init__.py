"""The agent and its assembly: settings, methods, plugins and the whole-picture baselines."""
