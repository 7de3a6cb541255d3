"""What goes with a search: the demo's scene, videos of results, and ReID training."""
