"""Spectra and simulations, shared by the sky datasets, metrics and methods."""
