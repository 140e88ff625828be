"""Checks the settings that only the word-level models use."""

from aspectra.models.lda.model import check_settings

__all__ = ["check_settings"]
