"""Seeing what an agent did in a turn from its OpenTelemetry spans."""
