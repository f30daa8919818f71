"""Frozen types, and the coding of attributes."""
