"""Parsing of numbers and dates that a table holds as text."""

import re
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import NamedTuple

import numpy as np

from cvi_tune._typing import FloatArray

#: Spellings of a missing value in any column.
NULL_TEXTS = frozenset({"", "nan", "nat", "<na>", "null"})
#: These are missing values among numbers or dates, but may be real categories.
PLACEHOLDER_TEXTS = frozenset(
    {"na", "n/a", "n.a.", "#n/a", "none", "missing", "unknown", "?", "-", "--", "."}
)

_INSPECTED_TEXT_COUNT = 200
#: A column with other text and at most this many distinct numbers is categorical,
#: as are the cylinder counts 4, 6, 8 and "rotary".
_MAX_NUMERIC_LEVELS = 7
_MIN_PARSED_FRACTION = 0.8

_NUMBER = re.compile(
    r"[<>≤≥~]?=? ?(?P<sign>[-+(]?)(?:[$€£¥₹]|usd|eur|gbp|chf)? ?"
    r"(?P<digits>[-+]?[.,]?\d(?:[\d.,' ]*\d)?\.?(?:e[-+]?\d+)?)"
    r"\+? ?(?P<unit>[%$€£¥₹°]?[a-z/]*)\)?"
)
_DECIMAL_FORMATS = {
    ".": re.compile(r"[-+]?(\d*|[1-9]\d{0,2}([,' ]\d{2,3})*[,' ]\d{3})(\.\d*)?(e.+)?"),
    ",": re.compile(r"[-+]?(\d*|[1-9]\d{0,2}([.' ]\d{3})+)(,\d+)?(e.+)?"),
}

_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DATE = re.compile(
    r"(\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.](\d\d){1,2}"
    rf"|([a-z]+,? )?(\d\d?[a-z]*[- ]?{_MONTH}|{_MONTH} \d\d?[a-z]*),?[- ]?\d{{2,4}})"
    r"([t, ]+\d\d?:.*)?"
)
_DAY_FORMATS = [
    *(
        separator.join(fields)
        for separator in "/-."
        for year in ("%Y", "%y")
        for fields in (("%d", "%m", year), ("%m", "%d", year))
    ),
    *("%Y/%m/%d", "%Y-%m-%d", "%Y.%m.%d", "%d-%b-%Y", "%d-%b-%y", "%d%b%Y"),
    *("%a, %d %b %Y", "%A, %B %d, %Y", "%A, %d %B %Y"),
    *("%d %b %Y", "%d %B %Y", "%b %d, %Y", "%B %d, %Y", "%b %d %Y", "%B %d %Y"),
]
_TIME_FORMATS = ["%H:%M", "%H:%M:%S", "%H:%M:%S.%f", "%I:%M %p", "%I:%M:%S %p"]
_DATE_FORMATS = [
    *_DAY_FORMATS,
    *(f"{day} {time}" for day in _DAY_FORMATS for time in _TIME_FORMATS),
]
_MONTH_FORMATS = ["%Y-%m", "%Y/%m", "%m/%Y", "%b %Y", "%B %Y", "%b-%Y"]
_YEAR_AND_MONTH = re.compile(rf"\d{{4}}[-/]\d\d|(\d\d?/|{_MONTH}[- ])\d{{4}}")
_TIME = re.compile(r"(\d+):([0-5]\d)(?::([0-5]\d(?:\.\d+)?))? ?([ap]m)?")


class ParsedTexts(NamedTuple):
    """The values of some texts, and the format that they were written in."""

    #: "number" or "date".
    kind: str
    #: Dates are in seconds since 1970, UTC.
    values: FloatArray
    #: The decimal separator or the ``strptime`` format, if several are possible.
    text_format: str | None = None


def parse_texts(
    texts: Sequence[str], name: object, text_format: str | None = None
) -> ParsedTexts | None:
    """Parse a column's distinct lower-case texts, or return None for categories.

    ``text_format`` is preferred where the texts fit several formats. Without it such
    texts raise a ``ValueError``, as does a mixture of numbers or dates and other text.
    """
    if text_format != ",":
        try:
            return ParsedTexts("number", np.array([_parse_float(t) for t in texts]))
        except ValueError:
            pass
    inspected = texts[:: max(1, len(texts) // _INSPECTED_TEXT_COUNT)]
    if _compute_match_fraction(_DATE, inspected) >= 0.5:
        if dates := _parse_dates(texts, name, text_format, _DATE_FORMATS):
            return dates
        example = next((text for text in texts if not _DATE.fullmatch(text)), texts[0])
        raise ValueError(
            f"X's column {name!r} holds dates as text, but no single format fits all "
            f"of its values, such as {example!r}. Convert it to a date type."
        )
    if _compute_match_fraction(_YEAR_AND_MONTH, inspected) == 1:
        return _parse_dates(texts, name, text_format, _MONTH_FORMATS)
    if _compute_match_fraction(_TIME, inspected) >= _MIN_PARSED_FRACTION:
        return _parse_times(texts, name)
    if _compute_match_fraction(_NUMBER, inspected) >= 0.5:
        return _parse_numbers(texts, name, text_format)
    return None


def _parse_float(text: str) -> float:
    if "_" in text:  # float() would read the code "1_2" as 12.
        raise ValueError(text)
    return float(text)


def _compute_match_fraction(pattern: re.Pattern[str], texts: Sequence[str]) -> float:
    return sum(pattern.fullmatch(text) is not None for text in texts) / len(texts)


def _parse_numbers(
    texts: Sequence[str], name: object, text_format: str | None
) -> ParsedTexts | None:
    """Parse numbers with separators, a currency or one unit."""
    matches = [_NUMBER.fullmatch(text.replace("\N{MINUS SIGN}", "-")) for text in texts]
    numbers = [
        match
        for match in matches
        if match
        and any(f.fullmatch(match["digits"]) for f in _DECIMAL_FORMATS.values())
    ]
    units = sorted({match["unit"].removesuffix("s") for match in numbers} - {""})
    if len(numbers) < len(texts) or len(units) > 1:
        is_numeric = len(numbers) >= max(
            _MIN_PARSED_FRACTION * len(texts), _MAX_NUMERIC_LEVELS + 1
        )
        # Many suffixes indicate codes, such as the seats "12a" to "12f".
        if not is_numeric or len(units) > 3:
            return None
        others = set(texts) - {match.string for match in numbers}
        cause = f"the text {min(others)!r}" if others else f"the units {units}"
        raise _make_mixture_error(name, "numbers", cause)

    readings = {}
    for separator, pattern in _DECIMAL_FORMATS.items():
        if all(pattern.fullmatch(match["digits"]) for match in numbers):
            removed = "' " + ("," if separator == "." else ".")
            table = str.maketrans(separator, ".", removed)
            readings[separator] = np.array(
                [float(match["digits"].translate(table)) for match in numbers]
            )
    if not readings:
        raise _make_mixture_error(name, "numbers", "different decimal separators")
    # As in float(), a point alone is a decimal point. A dollar amount has no other.
    has_comma = any("," in match["digits"] for match in numbers)
    if text_format is None and (not has_comma or "$" in texts[0]):
        text_format = "."
    text_format = _select_format(readings, texts, name, text_format, "a numeric type")
    signs = np.array([-1 if match["sign"] in ("-", "(") else 1 for match in numbers])
    return ParsedTexts("number", signs * readings[text_format], text_format)


def _parse_times(texts: Sequence[str], name: object) -> ParsedTexts:
    """Parse times of day, or durations in the same notation, as hours."""
    values = []
    for text in texts:
        # Among times, "9.30" is another notation for "9:30".
        notation = text if ":" in text else text.replace(".", ":")
        if not (match := _TIME.fullmatch(notation)):
            raise _make_mixture_error(name, "times", f"the text {text!r}")
        hours, minutes, seconds = (float(field or 0) for field in match.groups()[:3])
        if match[4]:
            hours = hours % 12 + 12 * (match[4] == "pm")
        values.append(hours + minutes / 60 + seconds / 3600)
    return ParsedTexts("number", np.array(values))


def _parse_dates(
    texts: Sequence[str], name: object, text_format: str | None, formats: list[str]
) -> ParsedTexts | None:
    try:
        dates = [datetime.fromisoformat(text.upper()) for text in texts]
        return ParsedTexts("date", _convert_to_seconds(dates))
    except ValueError:
        pass
    readings = {}
    for candidate in formats:
        try:
            dates = [datetime.strptime(text, candidate) for text in texts]
        except ValueError:
            continue
        readings[candidate] = _convert_to_seconds(dates)
    if not readings:
        return None
    text_format = _select_format(readings, texts, name, text_format, "a date type")
    return ParsedTexts("date", readings[text_format], text_format)


def _convert_to_seconds(dates: list[datetime]) -> FloatArray:
    return np.array([d.replace(tzinfo=d.tzinfo or UTC).timestamp() for d in dates])


def _select_format(
    readings: dict[str, FloatArray],
    texts: Sequence[str],
    name: object,
    preferred_format: str | None,
    target_type: str,
) -> str:
    """Return the format to use among those that fit, unless their values differ."""
    if preferred_format in readings:
        return preferred_format
    first, *others = readings
    for other in others:
        differences = np.flatnonzero(readings[first] != readings[other])
        if len(differences):
            raise ValueError(
                f"X's column {name!r} is ambiguous: {texts[differences[0]]!r} has "
                f"different values with {first!r} and with {other!r} as the format or "
                f"decimal separator. Convert the column to {target_type}."
            )
    return first


def _make_mixture_error(name: object, kind: str, cause: str) -> ValueError:
    return ValueError(
        f"X's column {name!r} holds {kind} as text, but also {cause}. Convert it to "
        "a numeric type with NaN for missing values, or drop it."
    )
