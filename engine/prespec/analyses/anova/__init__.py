"""The `anova` kind: sequential analysis of variance."""
