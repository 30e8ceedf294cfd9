"""Who speaks next in a trial."""
