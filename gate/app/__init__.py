"""What each command does, from options to verdict. Nothing here prints, exits or handles a signal."""
