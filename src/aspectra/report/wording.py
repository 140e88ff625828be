"""Numbers as the page writes them."""


def percent(share: float | None) -> str:
    """A whole percentage that never rounds "a few" to none or "nearly all" to all."""
    if share is None:
        return "–"
    if 1e-9 < share < 0.005:
        return "<1%"
    if 0.995 <= share < 1 - 1e-9:
        return ">99%"
    return f"{share:.0%}"


def signed(value: float, digits: int = 2) -> str:
    return f"{value:+z.{digits}f}".replace("-", "−")
