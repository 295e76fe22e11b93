"""`pitwi reproduce`: the studies behind the published figures."""
