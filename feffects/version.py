__version__ = "0.1.0"

# The layout of saved results. Raise it only together with a migration.
FORMAT_VERSION = 1
