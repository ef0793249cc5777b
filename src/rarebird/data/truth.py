"""The words for yes and no."""

from collections.abc import Collection, Iterable

from rarebird.data.notation import category_key

_PAIRS = (
    "true/false t/f yes/no y/n 1/0 1.0/0.0 wahr/falsch ja/nein j/n vrai/faux oui/non sí/no si/no "
    "sì/no verdadero/falso vero/falso verdadeiro/falso sim/não sim/nao waar/onwaar ja/nee"
)
TRUTH = {word: i == 0 for pair in _PAIRS.split() for i, word in enumerate(pair.split("/"))}


def are_mixed_truths(keys: Collection[str]) -> bool:
    """Tell whether these distinct levels are only yes and no, spelled in more than two ways."""
    # Initials such as N, T and F may well stand for three things.
    initials = all(len(key) == 1 for key in keys) and not {*keys} <= {*"yn10"}
    return len(keys) > 2 and not initials and {*keys} <= TRUTH.keys()


def truth_synonyms(levels: Iterable[str]) -> dict[str, int]:
    """Map every word for yes or no to a position in `levels`, if those are one yes and one no."""
    positions: dict[bool, int] = {}
    for position, level in enumerate(levels):
        truth = TRUTH.get(category_key(level))
        if truth is None or truth in positions:
            return {}
        positions[truth] = position
    return {word: positions[truth] for word, truth in TRUTH.items() if len(positions) == 2}
