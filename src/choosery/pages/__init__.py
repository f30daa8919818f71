"""Self-contained HTML pages, which every report is built from."""
