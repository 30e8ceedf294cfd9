"""What is secret, the detector that looks for it, and masking."""
