"""Acting step by step, with a world model that lasts through an episode."""
