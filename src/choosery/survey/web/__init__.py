"""The survey over HTTP: routes, guards and pages."""
