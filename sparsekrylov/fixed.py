"""Objects whose settings are checked, and used to prepare others, once: when they are built."""

from collections.abc import Callable
from functools import wraps
from typing import Any, ClassVar


class Fixed:
    """After `__init__`, assigning to a public name raises, since nothing would follow from it.

    This is a frozen dataclass's rule, for classes that convert their arguments and keep caches.
    """

    _assignable: ClassVar[tuple[str, ...]] = ()
    _instead: ClassVar[str] = "Build another"

    def __init_subclass__(cls) -> None:
        if initialise := vars(cls).get("__init__"):
            cls.__init__ = _unlocking(initialise)  # type: ignore[method-assign]

    def __setattr__(self, name: str, value: Any) -> None:
        if not (name.startswith("_") or "_building" in vars(self) or name in self._assignable):
            raise AttributeError(
                f"cannot set {name}: the settings of a {type(self).__name__} are fixed when it is "
                f"built. {self._instead}"
            )
        super().__setattr__(name, value)


def _unlocking(initialise: Callable[..., None]) -> Callable[..., None]:
    @wraps(initialise)
    def unlocked(self: Fixed, *args: Any, **kwargs: Any) -> None:
        outermost = "_building" not in vars(self)
        vars(self)["_building"] = True
        initialise(self, *args, **kwargs)
        if outermost:
            del vars(self)["_building"]

    return unlocked
