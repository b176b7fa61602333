"""Drives the server with psycopg, psycopg2, SQLAlchemy, pandas and asyncpg."""

import asyncio
import os
import threading
import unittest
from datetime import date, datetime, timedelta, timezone
from decimal import Decimal

import asyncpg
import pandas
import psycopg
import psycopg2
import sqlalchemy

ESTIMATED, ENDLESS = os.environ["ESTIMATED"], os.environ["ENDLESS"]
SECOND = (2, "O'Neil \\ Åsa", -2e20, Decimal("-0.05"), False, date(1999, 12, 31), datetime(1999, 12, 31, 23, 59, 59, tzinfo=timezone.utc))
COLUMNS = ["id", "name", "score", "price", "ok", "day", "at"]


class Clients(unittest.TestCase):
    def check_driver(self, connection, cancelled):
        cursor = connection.cursor()
        for _ in range(8):  # psycopg prepares a statement on its sixth run
            cursor.execute("SELECT * FROM kinds WHERE " + " AND ".join(c + " = %s" for c in COLUMNS), SECOND)
            self.assertEqual(cursor.fetchall(), [SECOND])
        cursor.execute("SELECT %s, %s, %s, %s", (1, 2.5, "x", None))
        self.assertEqual(cursor.fetchone(), (1, 2.5, "x", None))
        cursor.execute("SELECT id FROM kinds WHERE id = ANY(%s) AND name <> ALL(%s) AND id > %s AND at + %s > %s",
                       ([1, 2], ["x"], 0.5, timedelta(days=1), datetime(2024, 2, 1)))
        self.assertEqual(cursor.fetchall(), [(1,)])
        with connection.cursor("named") as named:
            named.execute("SELECT id FROM events WHERE id < %s", (5000,))
            self.assertEqual([id for id, in named], list(range(5000)))
        threading.Timer(0.5, connection.cancel).start()
        with self.assertRaises(cancelled):
            cursor.execute(ENDLESS)
        connection.rollback()
        cursor.execute("SET glimpse.error = '5%'; SET glimpse.intervals = on")
        cursor.execute(ESTIMATED)
        self.assertEqual(cursor.fetchone()[-1], "met")
        connection.close()

    def test_psycopg(self):
        self.check_driver(psycopg.connect(), psycopg.errors.QueryCanceled)
        with psycopg.connect() as connection, connection.pipeline():
            self.assertEqual(connection.execute("SELECT * FROM kinds WHERE price = %b", [SECOND[3]], binary=True).fetchall(), [SECOND])

    def test_psycopg2(self):
        self.check_driver(psycopg2.connect(""), psycopg2.errors.QueryCanceled)

    def test_sqlalchemy_and_pandas(self):
        for driver in ["psycopg", "psycopg2"]:
            with self.subTest(driver):
                engine = sqlalchemy.create_engine(f"postgresql+{driver}://")
                inspector = sqlalchemy.inspect(engine)
                self.assertIn("public", inspector.get_schema_names())
                self.assertEqual(sorted(inspector.get_table_names()), ["events", "kinds"])
                self.assertEqual(inspector.get_view_names(), [])
                self.assertEqual([inspector.has_table("kinds"), inspector.has_table("nope")], [True, False])
                metadata = sqlalchemy.MetaData()
                metadata.reflect(engine, schema="public")
                kinds = metadata.tables["public.kinds"]
                self.assertEqual([str(c.type) for c in kinds.c], ["BIGINT", "TEXT", "DOUBLE PRECISION", "NUMERIC(18, 2)", "BOOLEAN", "DATE", "TIMESTAMP"])
                with engine.connect() as connection:
                    self.assertEqual(connection.execute(kinds.select().where(kinds.c.id.in_([2, 9])).limit(1)).all(), [SECOND])
                self.assertEqual(list(pandas.read_sql("kinds", engine).columns), COLUMNS)
                frame = pandas.read_sql(ESTIMATED + " WITH ERROR 5 PERCENT", engine)
                self.assertEqual((list(frame.city), frame["mean"].dtype), (["Lima", "Oslo", "Pune"], float))
                engine.dispose()

    def test_asyncpg(self):
        async def run():
            async with asyncpg.create_pool(min_size=1, max_size=1, server_settings={"glimpse.error": "5%"}) as pool:
                row = await pool.fetchrow("SELECT * FROM kinds WHERE " + " AND ".join(f"{c} = ${i + 1}" for i, c in enumerate(COLUMNS)), *SECOND)
                self.assertEqual(tuple(row), SECOND)
                self.assertEqual(await pool.fetchval("SELECT count(*) FROM kinds WHERE id = ANY($1::int8[]) AND day = ANY($2)", [1, 2], [SECOND[5]]), 1)
                self.assertEqual(await pool.fetchval("SHOW glimpse.error"), "5%")
                with self.assertRaises(asyncpg.UndefinedColumnError):
                    await pool.fetch("SELECT nope FROM kinds")
                with self.assertRaises(TimeoutError):
                    await pool.fetch("/* glimpse: exact */" + ENDLESS, timeout=0.3)
                async with pool.acquire() as connection:
                    self.assertEqual(len(await connection.fetchrow(ESTIMATED)), 2)
                    await connection.execute("SET glimpse.intervals = on")
                    self.assertEqual((await connection.fetchrow(ESTIMATED))["mean_status"], "met")
                    async with connection.transaction():
                        self.assertEqual([r[0] async for r in connection.cursor("SELECT id FROM events WHERE id < $1", 120)], list(range(120)))

        asyncio.run(run())


unittest.main()
