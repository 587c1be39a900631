"""Linear mixed models, fitted by restricted maximum likelihood."""
