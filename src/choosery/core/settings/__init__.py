"""The study file as typed sections, one module each. `Study` gives them meaning."""
