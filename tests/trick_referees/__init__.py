"""Wizard and Doppelkopf again, in plain Python that shares no code or tables with the engines."""
