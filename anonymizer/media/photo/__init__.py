"""Photos and animations, read and written through Pillow."""
