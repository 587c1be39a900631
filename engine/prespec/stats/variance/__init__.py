"""Variance partitioning in latent Gaussian models, with a joint prior built on a tree.

Nothing is imported here, so that a tree can be read and checked without loading numpy.
"""
