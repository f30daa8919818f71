"""Putting a study to people: on the web, on paper or in Qualtrics."""
