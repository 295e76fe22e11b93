"""Plumbing that every part uses: files, optional extras, packed arrays and compilation."""
