"""Daniel Templeton: "Tactical and Strategic Game Play in Doppelkopf"."""
