"""Takes files through analysis and rendering: alone, in folders, or on a cluster."""
