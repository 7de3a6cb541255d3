"""What a user asks for: the spec's schema, its search spaces and its objectives."""
