"""From pixels to readings: the reveal operator, readers, appearance, reliability, the cache and grid finding."""
