"""Code that a team brings: importing it, telling what it offers, and calling it within time limits."""
