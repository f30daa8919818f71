"""Run by Alembic, inside the transaction that `Database.upgrade` has opened."""

from alembic import context

from choosery.survey.storage.schema import FORMAT_TABLE

context.configure(connection=context.config.attributes["connection"], version_table=FORMAT_TABLE)
context.run_migrations()
