"""Archetypal analysis and its variants."""
