"""Figures from plain arrays. The only package that imports matplotlib."""
