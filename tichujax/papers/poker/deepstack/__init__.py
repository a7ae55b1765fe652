"""Moravčík and others, 2017: continual re-solving, with a network for the last street."""
