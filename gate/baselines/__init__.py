"""The baseline file: what a team has committed about how often each case passes."""
