"""The stages put together: a study, a model or a folder of studies to results."""
