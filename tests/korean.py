"""Korean particles whose form depends on the last sound of the word before them."""

import re

_AFTER_CONSONANT = ("은", "이", "을", "과", "으로", "이나", "이라", "이란")
_AFTER_VOWEL = ("는", "가", "를", "와", "로", "나", "라", "란")
_CLOSING = "[”’\"')]*"
# 이 also starts the copula (이고, 이며, 이면), which may follow any sound, and 가 the counter 가지.
_PARTICLE = r"(으로|이나|이라|이란|가(?!지)|[은을과는를와로나라란]|이(?![가-힣]))"
_AFTER_PLACEHOLDER = re.compile(r"(?:\}|%s|%\(\w+\)[sr])" + _CLOSING + _PARTICLE)
_EITHER_WAY = re.compile(r"\((?:으|이|은|는|을|를|과|와|가)\)")
_AFTER_DIGIT = re.compile(r"(\d)" + _CLOSING + _PARTICLE)


def guessed_particles(text):
    """After a placeholder, whose sound is not known."""
    return _AFTER_PLACEHOLDER.findall(text) + _EITHER_WAY.findall(text)


def wrong_particles(text):
    """After a number. A last 0 is read 영, 십, 백, 천 or 만, which all end in a consonant."""
    wrong = []
    for digit, particle in _AFTER_DIGIT.findall(text):
        allowed = _AFTER_VOWEL if digit in "2459" else _AFTER_CONSONANT
        if digit in "178":  # ㄹ takes 로
            allowed = {*allowed, "로"} - {"으로"}
        if particle not in allowed:
            wrong.append(digit + particle)
    return wrong
