import math

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from modeldossier.report import numbers
from modeldossier.report.text import opening, shorten, token, width


def read(text):
    return float(text.replace(",", "").replace("−", "-"))


@pytest.mark.parametrize(
    ("value", "shown"),
    [
        (0.0, "0"),
        (-0.012345, "−0.0123"),
        (0.99996, "1.00"),
        (1234567.8, "1,234,568"),
        (3.21e-9, "3.21e−9"),
        (math.nan, "–"),
        (None, "–"),
        (math.inf, "∞"),
    ],
)
def test_numbers_are_rounded_for_reading(value, shown):
    assert numbers.number(value) == shown


@settings(derandomize=True, max_examples=200)
@given(st.floats(-1e300, 1e300, allow_subnormal=False))
def test_a_shown_number_is_within_half_a_percent_of_the_true_one(value):
    assert read(numbers.number(value)) == pytest.approx(value, rel=0.005, abs=0)


def test_a_ratio_near_one_keeps_its_distance_from_one():
    assert [numbers.ratio(r) for r in (1.000874, 0.99312, 2.2255, 1.0)] == [
        "1.00087",
        "0.9931",
        "2.23",
        "1.00",
    ]


def test_a_ratio_beyond_floating_point_is_not_shown_as_zero_or_infinite():
    assert [numbers.ratio(0.0), numbers.ratio(math.inf)] == ["<1e−300", ">1e300"]


def test_a_share_is_never_rounded_to_none_or_all():
    shown = [numbers.percent(share) for share in (0, 0.0002, 0.07, 0.5, 0.996, 0.9999, 1)]
    assert shown == ["0%", "0.02%", "7%", "50%", "99.6%", "99.99%", "100%"]


def test_a_share_has_a_true_minus_sign_and_a_dash_when_it_is_absent():
    assert numbers.share_estimate(0.04, -0.012, 0.11) == "4% (−1.2% to 11%)"
    assert [numbers.percent(-0.25), numbers.percent(None)] == ["−25%", "–"]
    assert numbers.share_estimate(0.25, None, None) == "25%"


def test_an_interval_is_not_rounded_to_a_point():
    assert numbers.estimate(0.8264, 0.8011, 0.8517) == "0.826 (0.801 to 0.852)"
    assert numbers.estimate(1.0002, 0.9991, 1.0013) == "1.000 (0.999 to 1.001)"
    assert numbers.estimate(0.5, math.nan, math.nan) == "0.500"


def test_long_names_keep_the_ends_that_tell_them_apart():
    names = [f"average_monthly_balance_of_current_accounts_{year}" for year in (2019, 2020)]
    short = [shorten(name, 30) for name in names]
    assert short[0] != short[1]
    assert max(map(width, short)) <= 30
    assert width(shorten("年" * 40, 30)) <= 30


def test_cut_prose_shows_that_it_was_cut():
    assert opening("One sentence here. Another one follows it.", 30) == "One sentence here. …"
    assert opening("Short.", 30) == "Short."


@settings(derandomize=True, max_examples=100)
@given(st.text(min_size=1))
def test_any_text_reaches_quarto_as_letters_and_digits(text):
    assert token(text).isascii()
    assert token(text).isalnum()


def test_a_horizon_in_seconds_is_written_in_full():
    assert [numbers.as_given(x) for x in (31557600.0, 6e6, 0.1 + 0.2)] == [
        "31557600",
        "6000000",
        "0.3",
    ]
