import pytest

from slowframe.testing import check_entry, entries_of


@pytest.mark.parametrize(("kind", "name"), entries_of("slowframe-example"))
def test_contract(kind, name):
    check_entry(kind, name)
