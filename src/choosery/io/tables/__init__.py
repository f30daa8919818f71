"""Tables in any file format. Nothing here knows what their columns mean."""
