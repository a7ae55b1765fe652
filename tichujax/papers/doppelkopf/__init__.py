"""The linear agent of Daniel Templeton, "Tactical and Strategic Game Play in Doppelkopf" (2011)."""
