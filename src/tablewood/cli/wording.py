"""The library's remedies name Python's keywords. Here they become the command's options."""

import ast
import re
import shlex

_KEYWORDS = (
    "budget|date_order|effort|group|ignore|interval|keep|kinds|level|memory|method|metric|preparation|probabilities"
)
_KEYWORDS += "|reasons|sheet|skip|target|task|time|valid|weight"
_FLAGS = {"kinds": "kind", "level": "interval", "date_order": "date-order"}
_QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
_LIST = rf"\[(?:(?:{_QUOTED})(?:, )?)*\]"
_PAIR = rf"\{{(?P<column>{_QUOTED}): (?P<kind>{_QUOTED})\}}"
_REMEDY = re.compile(
    rf"(?<![\w=])(?:{_QUOTED})"  # the user's own text, which stays as it is
    rf"|(?<![^\s(])(?P<name>{_KEYWORDS})=(?P<value>{_LIST}|{_PAIR}|{_QUOTED}|True|-?\d+(?:\.\d+)?|nan|(?![\w\[{{]))"
    rf"(?: or (?P<other>{_QUOTED})(?= / --))?(?P<flag> / (?P<given>--[a-z-]+(?: (?:{_QUOTED}|[a-z]+-first))?))?"
)
_PHRASES = {
    "It takes None, or ": "It takes ",
    "name its column in keep": "name its column in --keep",
    "see .to_frame()": "see --json",
    "Name it with y= or --target": "Name it with --target",
}


def quoted(word: object) -> str:
    return shlex.quote(str(word))


def for_the_shell(message: str) -> str:
    """`keep=["a", "b c"]` becomes `--keep a --keep 'b c'`."""
    for phrase, replacement in _PHRASES.items():
        message = message.replace(phrase, replacement)
    return _REMEDY.sub(_as_options, message)


def _as_options(found: re.Match[str]) -> str:
    if found["name"] is None:
        return found[0]
    flag, value = "--" + _FLAGS.get(found["name"], found["name"]), found["value"]
    if found["column"]:
        kinds = filter(None, [found["kind"], found["other"]])
        return " or ".join(f"{flag} {quoted(_literal(found['column']) + '=' + _literal(kind))}" for kind in kinds)
    if value in ("", "True"):
        return found["given"] or flag
    words = re.findall(_QUOTED, value) if value[0] in "['\"" else [value]
    options = " ".join(f"{flag} {quoted(_literal(word))}" for word in words)
    return f"{options} or {_literal(found['other'])}" if found["other"] else options or flag


def _literal(word: str) -> str:
    try:
        return str(ast.literal_eval(word)) if word[0] in "'\"" else word
    except (SyntaxError, ValueError):
        return word
