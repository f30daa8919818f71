"""The survey database: its tables, how it is opened, and every query."""
