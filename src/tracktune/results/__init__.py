"""What a search leaves behind, and how a winner is chosen from it."""
