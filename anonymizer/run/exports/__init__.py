"""What a run writes for other programs and for the file: detections, mattes and the record."""
