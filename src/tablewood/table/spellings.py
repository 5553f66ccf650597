"""Where letter case is all that tells two levels apart: a slip in "yes" and "Yes", but the point of "aa" and "Aa"."""

from collections.abc import Iterable

from tablewood.table.parsing.words import TRUTHS, level_key

_CODE_LENGTH = 2


def cased_keys(texts: Iterable[str]) -> tuple[str, ...]:
    """The keys whose spellings are different levels: codes of one or two characters, and patterns such as AaBb."""
    spellings: dict[str, set[str]] = {}
    for text in texts:
        if (key := level_key(text)) is not None:
            spellings.setdefault(key, set()).add(as_cased(text))
    if spellings.keys() <= TRUTHS.keys() and {TRUTHS[key] for key in spellings} == {"yes", "no"}:
        return ()
    return tuple(sorted(key for key, found in spellings.items() if _differ(key, found)))


def as_cased(text: str) -> str:
    return " ".join(text.split())


def _differ(key: str, spellings: set[str]) -> bool:
    if len(spellings) == len(set(map(str.casefold, spellings))):
        return False
    unusual = [text for text in spellings if text not in (text.lower(), text.upper(), text.title(), text.capitalize())]
    return len(key) <= _CODE_LENGTH or len(unusual) > 1
