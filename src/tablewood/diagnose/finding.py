"""One thing that a check saw in the data."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

Severity = Literal["high", "medium", "low"]


@dataclass(frozen=True)
class Finding:
    kind: str  # "leak", "suspect", "drift", "placeholder", "duplicates", "redundant", ...
    columns: tuple[str, ...]  # for a leak, just those to drop
    message: str  # whole sentences, in the user's names and units
    severity: Severity = "low"
    evidence: Mapping[str, Any] = field(default_factory=dict)  # JSON values, under names that read as labels
    action: str = ""  # what a study did about it, as a sentence
