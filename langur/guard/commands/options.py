"""Split a program's arguments into options and operands, as getopt does."""

from dataclasses import dataclass, field

from langur.guard.commands.words import LIKELY, UNKNOWN, certain, likely


def _fits(option: str, value: str, wanted: str) -> bool:
    """A long option may be cut short, as `--forc` for `--force`. `-X=delete` wants that value, in any case."""
    name, _, only = wanted.partition("=")
    abbreviates = option.startswith("--") and len(option) > 2
    return (name == option or (abbreviates and name.startswith(option))) and only in ("", value.lower())


@dataclass
class Arguments:
    options: list[tuple[str, str]] = field(default_factory=list)
    operands: list[str] = field(default_factory=list)
    doubtful: bool = False  # a word that is not known yet may turn out to be any option

    def values(self, names: str) -> list[str]:
        return [value for option, value in self.options if any(_fits(option, value, name) for name in names.split())]

    def has(self, names: str) -> bool:
        return bool(self.values(names))


def split(words: list[str], valued: str = "", *, until: int | None = None, last: str = "") -> Arguments:
    """`valued` names the options that take a value. Options end at operand number `until`, or after one in `last`."""
    found, rest, takers = Arguments(), iter(words), valued.split()
    for word in rest:
        plain = likely(word)
        found.doubtful |= word.startswith((UNKNOWN, LIKELY)) or (word[:1] == "-" and not certain(word.split("=")[0]))
        if plain == "--":
            found.options.append(("--", ""))
            break
        if not plain.startswith("-") or plain == "-":
            found.operands.append(word)
            if until is not None and len(found.operands) > until:
                break
        elif plain.startswith("--") or plain in takers:
            option, equals, value = word.partition("=")
            option = likely(option)
            found.options.append((option, next(rest, "") if not equals and option in takers else value))
        else:
            for letter in plain[1:]:
                if f"-{letter}" in takers:
                    found.options.append((f"-{letter}", word[word.index(letter) + 1 :] or next(rest, "")))
                    break
                found.options.append((f"-{letter}", ""))
        if found.options and found.options[-1][0] in last.split():
            break
    found.operands += rest
    return found
