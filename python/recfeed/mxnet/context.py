"""`mx.context`. Arrays are always in the CPU's memory, so a context only names itself."""

from dataclasses import dataclass

from ._outside import outside

__all__ = ["Context", "cpu", "cpu_pinned", "current_context"]
__getattr__ = outside(__name__)


@dataclass(frozen=True)
class Context:
    device_type: str
    device_id: int = 0

    def __post_init__(self) -> None:
        if self.device_type not in ("cpu", "cpu_pinned", "cpu_shared"):
            raise ValueError(f"the device is {self.device_type!r}, but recfeed.mxnet has arrays on the CPU alone")

    def __repr__(self) -> str:
        return f"{self.device_type}({self.device_id})"

    def __enter__(self) -> "Context":
        return self

    def __exit__(self, *_: object) -> None:
        pass


def cpu(device_id: int = 0) -> Context:
    return Context("cpu", device_id)


def cpu_pinned(device_id: int = 0) -> Context:
    return Context("cpu_pinned", device_id)


def current_context() -> Context:
    return cpu()
