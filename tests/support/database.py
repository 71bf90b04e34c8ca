"""Reaching round the journal, into whichever database the test has."""

import os

import pytest
import sqlalchemy as sa

on_both_databases = pytest.mark.both_databases
only_on_sqlite = pytest.mark.only_sqlite


def is_postgresql():
    return "://" in os.environ["HANDRAIL_JOURNAL"]


def sql(*statements):
    """The rows of the last."""
    location = os.environ["HANDRAIL_JOURNAL"]
    url = location if is_postgresql() else f"sqlite:///{location}"
    with sa.create_engine(url, poolclass=sa.NullPool).begin() as connection:
        *_, last = (connection.execute(sa.text(statement)) for statement in statements)
        return last.all() if last.returns_rows else []
