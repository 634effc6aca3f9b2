"""The problems that are timed, each with its peers."""
