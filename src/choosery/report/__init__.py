"""The pages for fits and designs."""
