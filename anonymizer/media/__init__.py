"""Reading and writing video and photos. PyAV and Pillow stay behind these modules."""
