"""Sphinx's settings for the manual."""

project = "ciphersim"
extensions = ["myst_parser", "sphinx.ext.autodoc"]
autodoc_typehints = "none"
autodoc_member_order = "bysource"
