"""`pitwi run`: one method on generated worlds, scored."""
