"""The one place where tables and metadata are aligned and checked."""
