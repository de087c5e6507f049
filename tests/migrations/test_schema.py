import json

import pytest
from alembic import command
from alembic.autogenerate import compare_metadata
from alembic.runtime.migration import MigrationContext
from sqlalchemy import select, text

from ergocert.core.errors import SetupError
from ergocert.store import schema
from ergocert.store.tables import Base, Dataset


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


def test_the_short_forms_of_older_records_gain_their_time_zone(empty_database):
    common = "'ours', '2024-01-01', '{\"name\": \"old\"}'"
    with empty_database.write() as session:
        (config := schema.alembic_config()).attributes["connection"] = session.connection()
        command.upgrade(config, "0004")
        for name, time in (("zoned", {"timezone": "+05:30"}), ("plain", {"timezone": None}), ("timeless", None)):
            columns = "id, team, created_at, brief, sha256, upload, warnings, description"
            row = text(f"INSERT INTO datasets ({columns}) VALUES (:id, {common}, '', '{{}}', '[]', :description)")
            session.execute(row, {"id": name, "description": json.dumps({"time": time})})
    schema.migrate(empty_database)
    with empty_database.read() as session:
        briefs = session.scalars(select(Dataset.brief).order_by(Dataset.number)).all()
    assert briefs == [{"name": "old", "timezone": "+05:30"}, {"name": "old"}, {"name": "old"}]
