"""Whether a column of raw values makes a good attribute. The notes never quote a value."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

from uppsne_core.data.profiles.encoder import ProfileEncoder
from uppsne_core.data.profiles.table import value_table
from uppsne_core.data.profiles.values import Kind, UnusableValue, is_float_list, tokens, word_tokens

NAME_RULES = {
    "it looks like a secret": "password|passwd|pwd|pass|passcode|passphrase|secret|token|hash|salt|apikey"
    "|key|otp|totp|mfa|pin|credentials?|session|cookie|ssn|iban|card|cvv|passport",
    "it looks like a contact detail": "e?mail|phone|telephone|mobile|tel|fax|address|addr|street|ip|contact|whatsapp",
    "uppsne wrote it": "uppsne",
}
VALUE_RULES = {
    "it looks like a contact detail": r"\S+@\S+\.\S+|\+[\d ()./-]{7,}|\(?\d{3}\)?[ .-]\d{3}[ .-]\d{4}"
    r"|\d{1,3}(\.\d{1,3}){3}",
    "it looks like a secret or an identifier": r"[0-9a-f-]{32,}|\$\w+\$\S{20,}|eyj\S{20,}"
    r"|(?=.*\d)(?=.*[a-z])[a-z0-9+/=]{32,}",
}
PERSONAL_NAME = re.compile(r"(first|last|full|given|family|middle|sur|user|nick|display|screen)? ?name")
TEXT_NAME = re.compile(r"\b(bio|biography|about|description|headline|summary|title|tagline|motto|text|intro)\b")
CONTACT_IN_TEXT = re.compile(
    r"\S+@\S+\.\w|\+\d[\d ()./-]{7,}|\d{3}\)?[ .-]\d{3}[ .-]\d{4}"
    r"|\b\d+,? (\w+ ){1,3}(street|st|road|rd|avenue|ave|lane|drive|boulevard|blvd)\b",
    re.IGNORECASE,
)
EMBEDDING_OF_GRAPH = r"^(embedding|vector|emb)s?$|fast ?rp|node ?2 ?vec|sage|hash ?gnn|graph"
CODE = re.compile(r"\b(zip|zipcode|postcode|postal|plz|code|id|type|status|category)\b")


class Advice(NamedTuple):
    use: bool
    note: str
    values: int = 0
    is_code: bool = False
    is_text: bool = False


def advise(name: str, column: Sequence[Any]) -> Advice:
    words = " ".join(re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z0-9])", " ", name).lower()))
    for reason, pattern in NAME_RULES.items():
        if re.search(rf"\b({pattern})s?\b", words):
            return Advice(False, reason)
    if PERSONAL_NAME.fullmatch(words):
        return Advice(False, "it is a personal name")
    held = [value for value in column if value is not None]
    if 2 * len(floats := [value for value in held if is_float_list(value)]) > len(held):
        components = ProfileEncoder().refit(value_table({name: floats})).where(lambda c: c.kind == Kind.VECTOR).sum()
        if components and re.search(EMBEDDING_OF_GRAPH, words):
            return Advice(False, "it is a vector that may have been made from the friendships")
        if components:
            return Advice(True, f"vector, {len(floats) / len(column):.0%} of users, {components} numbers")
    lists = [value for value in held if isinstance(value, list) and value]
    texts = [
        text for value in held for text in (value if isinstance(value, list) else [value]) if isinstance(text, str)
    ]
    for reason, pattern in VALUE_RULES.items():
        if sum(bool(re.fullmatch(pattern, text.strip().lower())) for text in texts) > len(texts) / 10:
            return Advice(False, reason)
    if _is_prose(words, texts):
        return _by_words(words, texts, column)
    try:
        return _by_values([tokens(value) for value in column], bool(lists), bool(CODE.search(words)), words)
    except UnusableValue as error:
        return Advice(False, f"its type, {error}, cannot be used")


def _is_prose(words: str, texts: list[str]) -> bool:
    """Long texts, texts past the limit of a category, or short ones that are named as prose and seldom repeat."""
    mean_words = sum(len(text.split()) for text in texts) / max(len(texts), 1)
    unspaced = 2 * sum(not text.isascii() and len(text) > 20 * len(text.split()) for text in texts) > len(texts)
    return mean_words > 6 or unspaced or (bool(TEXT_NAME.search(words)) and 2 * len(set(texts)) > len(texts))


def _by_words(words: str, texts: list[str], column: Sequence[Any]) -> Advice:
    if re.search(r"names?\b", words):
        return Advice(False, "it may hold personal names")
    if sum(bool(CONTACT_IN_TEXT.search(text[:1000])) for text in texts) > len(texts) / 10:
        return Advice(False, "it is free text that holds contact details")
    spelt = [word_tokens(value) if isinstance(value, str | list) else [] for value in column]
    shared = sum(count > 1 for count in Counter(token for user in spelt for token in user).values())
    if not shared:
        return Advice(False, "it is free text in which no two users share a word")
    return Advice(
        True, f"text, {sum(map(bool, spelt)) / len(spelt):.0%} of users, {shared:,} words", shared, is_text=True
    )


def _by_values(spelt: list[list[Any]], is_list: bool, sounds_like_code: bool, words: str) -> Advice:
    counts = Counter(token for user in spelt for token in user)
    if not counts:
        return Advice(False, "it is empty, or holds only values that cannot be used")
    kind = Counter(token[0] for token in counts.elements()).most_common(1)[0][0]
    is_code = kind == Kind.NUMBER and sounds_like_code
    shared = sum(count for count in counts.values() if count > 1) / counts.total()
    if (kind == Kind.CATEGORY or is_code or words.endswith(("number", " no"))) and shared < 0.05:
        return Advice(False, "hardly any two users share a value, as with an identifier")
    coverage = sum(map(bool, spelt)) / len(spelt)
    if len(counts) == 1 and coverage == 1:
        return Advice(False, "everyone has the same value")
    if kind == Kind.PLACE:
        return Advice(True, f"point, {coverage:.0%} of users")
    described = "list" if is_list else "code" if is_code else kind.name.lower()
    return Advice(True, f"{described}, {coverage:.0%} of users, {len(counts):,} values", len(counts), is_code)
