"""Questionnaires that are made beforehand, and that choosery does not serve: on paper, or in Qualtrics."""
