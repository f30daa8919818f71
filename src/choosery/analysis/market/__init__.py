"""Shares in scenarios, and how they respond to change."""
