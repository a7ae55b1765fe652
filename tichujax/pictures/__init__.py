"""Any game's table as SVG and as text."""

from tichujax.pictures.picture import Picture, draw

__all__ = ["Picture", "draw"]
