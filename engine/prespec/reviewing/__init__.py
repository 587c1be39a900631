"""The pull-request check."""
