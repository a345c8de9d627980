"""The words of a text, by rules that the sign-up query can repeat in Cypher.

Classes of characters are ranges of code points, since Python's and Java's own follow different Unicode versions.
"""

import unicodedata
from collections.abc import Callable
from functools import cache

LONGEST = 5000  # characters that are read of one text
LONGEST_WORD = 40

# Scripts without spaces: Thai to Myanmar, Khmer, kana and Han. Each pair of neighbouring characters counts as a word.
UNSPACED = (
    (0x0E01, 0x109F),
    (0x1780, 0x17D3),
    (0x3005, 0x3007),
    (0x3041, 0x30FA),
    (0x30FC, 0x30FF),
    (0x3400, 0x9FFF),
    (0x20000, 0x3FFFF),
)
# Letters, digits and marks of the other scripts, less the commonest punctuation among them.
LETTERS = (
    *((0x30, 0x39), (0x61, 0x7A), (0xC0, 0xD6), (0xD8, 0xF6), (0xF8, 0x0588), (0x05D0, 0x05EA), (0x0620, 0x0669)),
    *((0x066E, 0x06D3), (0x06D5, 0x0963), (0x0966, 0x0DFF), (0x10A0, 0x135F), (0x1369, 0x177F), (0x1800, 0x1FFF)),
    (0xA000, 0xD7FF),
)


def words(text: str) -> list[str]:
    return list(dict.fromkeys(_analyser()(text)))


@cache
def _analyser() -> Callable[[str], list[str]]:
    from sklearn.feature_extraction.text import CountVectorizer  # slow to import

    letter, sign = (f"[{''.join(f'{chr(low)}-{chr(high)}' for low, high in ranges)}]" for ranges in (LETTERS, UNSPACED))
    word, lone = f"(?<!{letter}){letter}{{2,{LONGEST_WORD}}}(?!{letter})", f"(?<!{sign}){sign}(?!{sign})"
    analyser: Callable[[str], list[str]] = CountVectorizer(
        preprocessor=lambda text: unicodedata.normalize("NFKC", text).lower()[:LONGEST],
        token_pattern=f"(?=({word}|{sign}{{2}}|{lone}))",
    ).build_analyzer()
    return analyser
