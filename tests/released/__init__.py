"""What commit bd23ad0 wrote and offered. `write.py` made the files: do not edit them."""
