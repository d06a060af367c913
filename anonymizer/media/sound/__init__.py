"""Sound and subtitles, carried from an input to its output."""
