"""Declaring, reading and preparing datasets and panels."""
