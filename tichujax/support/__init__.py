"""Errors, settings, registries and files: what every other part stands on."""
