"""Tests that download packages. `make test` leaves them out, and `make test-install` runs them."""
