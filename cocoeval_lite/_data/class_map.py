"""What the user asks to be done with the classes, once both sides are joined."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True)
class ClassMap:
    """Its parts apply in this order."""

    renames: tuple[tuple[str, str | None], ...] = ()  # None drops the class.
    only: tuple[str, ...] | None = None
    agnostic: bool = False

    @property
    def regroups(self) -> bool:
        """Whether it changes which objects a prediction may match."""
        return self.agnostic or any(new is not None for _, new in self.renames)
