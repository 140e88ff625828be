"""Themes: the specific, recurring things that spans complain of, praise or ask for. See docs/themes.md."""
