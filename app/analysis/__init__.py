"""Questions that store nothing."""
