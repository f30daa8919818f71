"""From answers to a fit."""
