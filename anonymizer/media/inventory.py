"""What became of each part of an input."""

from dataclasses import dataclass, field


@dataclass
class Inventory:
    kept: list[str] = field(default_factory=list)
    removed: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    def remove(self, part: str) -> None:
        if part not in self.removed:
            self.removed.append(part)
