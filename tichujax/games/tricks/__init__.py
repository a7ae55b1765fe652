"""This package has what Wizard and Doppelkopf share as trick-taking games with French cards."""
