"""Video, read and written through PyAV."""
