import pytest
from alembic.autogenerate import compare_metadata
from alembic.runtime.migration import MigrationContext
from sqlalchemy import text

from ergocert.core.errors import SetupError
from ergocert.store import schema
from ergocert.store.tables import Base


def differences(database):
    with database.read() as session:
        context = MigrationContext.configure(session.connection(), opts={"compare_server_default": True})
        return compare_metadata(context, Base.metadata)


def test_the_migrations_build_the_schema_of_the_models(empty_database):
    assert differences(empty_database)
    schema.migrate(empty_database)
    schema.migrate(empty_database)
    assert differences(empty_database) == []


def test_an_old_or_a_newer_schema_is_refused(empty_database):
    with pytest.raises(SetupError, match="ergocert migrate"):
        schema.require_current(empty_database)
    schema.migrate(empty_database)
    with empty_database.write() as session:
        session.execute(text("UPDATE alembic_version SET version_num = '9999'"))
    with pytest.raises(SetupError, match="Upgrade Ergocert"):
        schema.migrate(empty_database)
