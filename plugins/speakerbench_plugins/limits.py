"""Range checks for the parameters of methods."""


def require_within(method: object, low: float, high: float, *names: str) -> None:
    """Raise `ValueError` unless each named field lies from `low` to `high`. NaN never does."""
    for name in names:
        value = getattr(method, name)
        if not low <= value <= high:
            raise ValueError(f"{name} must be from {low:g} to {high:g}, not {value}")
