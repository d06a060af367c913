"""How the summary and the record write numbers, times and names."""


def counted(number: int, noun: str, plural: str | None = None) -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def clock(seconds: float) -> str:
    minutes, tenths = divmod(round(seconds * 10), 600)
    return f"{minutes}:{tenths / 10:04.1f}"


def middle(box: tuple[int, int, int, int]) -> str:
    left, top, right, bottom = box
    return f"x {max(left + right, 0) // 2}, y {max(top + bottom, 0) // 2}"


def printable(text: str) -> str:
    """A file's name must not be able to command a terminal, or to reorder the words around it."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)
