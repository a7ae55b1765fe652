"""Errors, settings, registries and files, on which every other part of the package builds."""
