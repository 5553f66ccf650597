"""Where letter case is all that tells two levels apart: a slip in "yes" and "Yes", but the point of "aa" and "Aa"."""

from collections.abc import Iterable

from tablewood.table.parsing.words import TRUTHS, level_key

_CODE_LENGTH = 2
_SHORT_WORDS = ("no", "ok")


def cased_keys(texts: Iterable[str]) -> tuple[str, ...]:
    """The keys whose spellings are different levels: codes of one or two characters, and patterns such as AaBb."""
    spellings: dict[str, set[str]] = {}
    for text in texts:
        if (key := level_key(text)) is not None:
            spellings.setdefault(key, set()).add(as_cased(text))
    if spellings.keys() <= TRUTHS.keys() and {TRUTHS[key] for key in spellings} == {"yes", "no"}:
        return ()
    varied = {key: found for key, found in spellings.items() if len(found) > len(set(map(str.casefold, found)))}
    patterns = {key for key, found in varied.items() if sum(map(_is_unusual, found)) > 1}
    others = varied.keys() - patterns
    # Where a word is typed in several ways, so are the codes beside it.
    has_slips = any(key in _SHORT_WORDS or (len(key) > _CODE_LENGTH and not _is_run(key)) for key in others)
    return tuple(sorted(patterns | {key for key in others if len(key) <= _CODE_LENGTH and not has_slips}))


def as_cased(text: str) -> str:
    return " ".join(text.split())


def _is_unusual(text: str) -> bool:
    return text not in (text.lower(), text.upper(), text.title(), text.capitalize())


def _is_run(key: str) -> bool:
    """Of one letter, as in the rating AAA."""
    return len(set(key)) == 1
