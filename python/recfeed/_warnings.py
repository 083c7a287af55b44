import inspect
import warnings


def warn(message: str) -> None:
    """Names the line that called into this package, however deep the cause lies."""
    frame, level = inspect.currentframe(), 1
    while frame is not None and frame.f_globals.get("__name__", "").startswith("recfeed."):
        frame, level = frame.f_back, level + 1
    warnings.warn(f"recfeed: {message}", stacklevel=level)
