"""What the pixels of a scene suggest without a call: look-alikes, features, and a classifier on them."""
