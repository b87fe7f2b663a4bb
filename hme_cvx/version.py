"""The version of the package, which its files and its command report."""

__version__ = "0.1.0"
