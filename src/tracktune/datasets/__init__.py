"""One module per format: its layout, reader, writer and scoring rules."""
