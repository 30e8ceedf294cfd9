"""Output for a terminal or a CI log, shared by the command line and the Action."""
