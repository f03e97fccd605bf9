"""Penn Treebank tokens in lower case, without punctuation, as the COCO caption metrics take them.

Those metrics use Stanford's Java tokenizer. This one follows its behaviour on English prose: at each place,
the longest of the patterns wins. It lacks Stanford's rules for telephone numbers, dates and file names.
"""

import re
from functools import lru_cache

_L, _LD = r"[^\W\d_]", r"[^\W_]"  # a letter; a letter or digit
_CLITIC = r"'(?:[smd]|re|ve|ll)"
_WORD = rf"{_L}{_LD}*(?:[.!?]{_L}{_LD}*)*"  # also sentences joined without a space: "chair.it"
_PIECE = rf"(?:[dol]'{_LD})?{_LD}+"
_ABBREVIATIONS = (
    "mr|mrs|ms|dr|prof|st|jr|sr|vs|etc|inc|co|corp|ltd|bros|ave|blvd|rd|dept|est|ext|sq|ft|mt|rt|al|cf|alex|"
    "jan|feb|mar|apr|jun|jul|aug|sep|sept|oct|nov|dec|mon|tue|tues|wed|thu|thurs|fri|gen|col|ph|tel|bldg"
)
_OPENERS = (  # before one of these, a single letter's full stop ends a sentence and is no initial's
    "A|About|After|An|As|At|But|He|Her|Here|However|If|In|It|Last|Many|More|Now|Once|One|Other|Our|She|Since|"
    "So|Some|Such|That|The|Their|Then|There|These|They|This|We|What|When|While|Yet|You"
)
# Group 1, where there is one, is the token, and the rest of the match is only context.
_PATTERNS = [
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        r"(can)not|(gon|wan)na|(got)ta|(lem|gim)me",
        r"</?[a-z!?][a-z0-9_:.-]* */?>",
        r"https?://[^\s\"<>|()]*[^\s\"<>|.!?(){},-]",
        r"[a-z0-9][^\s\"<>|()]*@(?:[^\s\"<>|().]+\.)*[^\s\"<>|().]+",
        rf"({_WORD}){_CLITIC}",
        r"([a-z]*[a-mo-z])n't",
        _WORD,
        rf"{_L}+[aeiouy]['`](?:[aeiou]|(?-i:[A-Z])){_L}*|(?-i:[A-HJ-XZn])['`]{_L}{{2,}}",
        r"'n'|'em|'till?|'cause|'[2-9]0s|[ldj]'|y'(?=[a-z])|ol'|('n)(?![a-z])",
        rf"({_CLITIC}|n't)(?:[^a-z]|$)",
        r"[-+]?(?:\d*(?:[.:,]\d+)+|\d+)",
        r"(?:\d{1,4}[- ])?\d{1,4}/\d{1,4}",
        rf"(?:{_ABBREVIATIONS}|[a-z](?:\.[a-z])*)\.",
        rf"([a-z])\. (?-i:{_OPENERS}) ",
        rf"((?:{_WORD}|{_PIECE}(?:-{_PIECE})*)\.)[,;:]",
        r"(no\.|fig\.|art\.) ?\d",
        rf"{_PIECE}(?:[-_]{_PIECE})*",
        r"[a-z0-9][a-z0-9.,]*(?:-[a-z0-9]+)+",
        r"[a-z0-9]+(?:-[a-z]+){0,2}(?:\\?/[a-z0-9]+(?:-[a-z]+){0,2}){1,2}",
        r"(?-i:[A-Z]+(?:[+&][A-Z]+)+)",
        rf"@[a-z_][a-z_0-9]*|#{_L}+",
        r"([<>]?[:;=][-o*']?(?-i:[()DPdpO\\{@|\[\]]))(?:[^a-z0-9]|$)",
        r"\.{3,}|-+|[?!]+|\*+|_+|#+|@+|<<|>>|''|``",
        r"\S",
    )
]
_TYPOGRAPHY = str.maketrans(
    {"\u2019": "'", "\u2018": "`", "\u201c": '"', "\u201d": '"', "\u2013": " -- ", "\u2014": " -- "}
    | {"\u2026": " ... ", "\u00ad": "", "\u00bd": " 1/2 ", "\u00bc": " 1/4 ", "\u00be": " 3/4 "}
)
_BRACKETS = {"(": "-lrb-", ")": "-rrb-", "[": "-lsb-", "]": "-rsb-", "{": "-lcb-", "}": "-rcb-"}
_DROPPED = re.compile(r"[.?!,:;'`\"]|''|``|-{1,4}|\.{3,}|[\x00-\x1f\u200b-\u200f\ufeff\U00010000-\U0010ffff]")
_PLAIN = re.compile(r"(?!(?:cannot|gonna|wanna|gotta|lemme|gimme) )([a-z]+) +", re.IGNORECASE)


@lru_cache(maxsize=1 << 16)
def tokenized(text: str) -> str:
    """The tokens, joined by spaces. A line break is a space like any other."""
    text = " ".join(text.translate(_TYPOGRAPHY).replace("&amp;", "&").split()) + " "
    tokens, at = [], 0
    while at < len(text):
        if text[at] == " ":
            at += 1
            continue
        match = _PLAIN.match(text, at) or max(
            filter(None, (pattern.match(text, at) for pattern in _PATTERNS)), key=re.Match.end
        )
        token = match[match.lastindex or 0]
        at += len(token)
        if not _DROPPED.fullmatch(token):
            escaped = token.replace("(", "-lrb-").replace(")", "-rrb-").replace(" ", "\u00a0")
            tokens.append(_BRACKETS.get(token, escaped).lower())
    return " ".join(tokens)
