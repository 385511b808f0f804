"""SQL over a profile's tables, through DuckDB."""

from __future__ import annotations

import contextlib
import decimal
import json
import re
from typing import TYPE_CHECKING, Any, Iterator

from . import _native
from ._tables import Report, Table

if TYPE_CHECKING:
    from ._layout import Row
    from ._native import _Options, _Profile

_ANALYSES = ("top", "tree", "lines")
_LISTS = ("spans", "counters", "edges")
_SETTINGS = {
    "autoinstall_known_extensions": False,  # It would download and run code.
    "python_enable_replacements": False,  # Our variables are no tables.
}
# A quoted name, a string, a comment or a word.
_TOKEN = re.compile(r""""([^"]*)"|'[^']*'|--[^\n]*|/\*.*?(?:\*/|$)|(\w+)""", re.DOTALL)
# Words that reach tables without naming them.
_CATALOGUE = {
    "show",
    "information_schema",
    "duckdb_views",
    "duckdb_columns",
    "query",
    "query_table",
    "pragma",
    "pragma_table_info",
}


def import_duckdb() -> Any:
    try:
        import duckdb
    except ImportError as error:
        raise ImportError("query needs DuckDB, the query extra: pip install duckdb") from error
    return duckdb


def _letter(type_name: str) -> str:
    """Our type for one of DuckDB's, whose older releases only say NUMBER and bool."""
    if re.fullmatch("U?(TINYINT|SMALLINT|INTEGER|BIGINT|HUGEINT)", type_name):
        return "i"
    if re.fullmatch(r"FLOAT|DOUBLE|NUMBER|DECIMAL\(.*\)", type_name):
        return "f"
    return "b" if type_name in ("BOOLEAN", "bool") else "s"


def _plain(value: Any) -> Any:
    """Tables hold numbers, flags and text alone."""
    if value is None or isinstance(value, (str, int, float)):
        return value
    if isinstance(value, decimal.Decimal):
        return float(value)
    if isinstance(value, (list, tuple, dict)):
        with contextlib.suppress(TypeError):  # JSON has no form for some keys.
            return json.dumps(value, default=_plain, ensure_ascii=False)
    return value.hex() if isinstance(value, bytes) else str(value)


def _unique(names: list[str]) -> list[str]:
    """Rows are dicts, so a second `name` becomes `name_1`."""
    unique: list[str] = []
    for name in names:
        other, number = name, 0
        while other in unique or (number and other in names):
            number += 1
            other = f"{name}_{number}"
        unique.append(other)
    return unique


class Answer:
    """A query under way. Close it."""

    def __init__(self, profile: _Profile, sql: str, filters: _Options) -> None:
        self._duckdb = import_duckdb()
        words = {(quoted or word).lower() for quoted, word in _TOKEN.findall(sql)}
        tables = self._gather(profile, words, filters)
        self._connection = self._duckdb.connect(config=_SETTINGS)
        try:
            with self._reworded():
                self._connection.execute("SET enable_progress_bar = false")
                for name, table in tables.items():
                    self._register(name, table)
                self._start(sql)
        except BaseException:
            self.close()
            raise

    def _gather(self, profile: _Profile, words: set[str], filters: _Options) -> dict[str, Table]:
        """The tables that the SQL may mean. `info` always runs, for its warnings and its names."""
        info = Report(_native.analyse(profile, "info", filters))
        tables = {"processes": info, **info.tables}
        self._names = [*_ANALYSES, *_LISTS, *tables]
        self.total = info.total
        self.warnings = list(info.warnings)
        wanted = (
            self._names if words & _CATALOGUE else [each for each in self._names if each in words]
        )
        for name in wanted:
            if name not in tables:
                make = _native.analyse if name in _ANALYSES else _native.listing
                tables[name] = Table(make(profile, name, filters))
            if name in words:
                self.warnings += [
                    each for each in tables[name].warnings if each not in self.warnings
                ]
        return {name: tables[name] for name in wanted}

    def _register(self, name: str, table: Table) -> None:
        if not self._duckdb.__version__.startswith("1."):
            self._connection.register(name, table)
            return
        # Version 1 asks for a stream only once, and SQL may scan a table twice.
        self._connection.register("once", table)
        self._connection.execute(f'CREATE TABLE "{name}" AS FROM once')
        self._connection.unregister("once")

    def _start(self, sql: str) -> None:
        # DuckDB takes the text as UTF-8, and a zero would end it.
        if "\0" in sql or re.search("[\ud800-\udfff]", sql):
            raise ValueError("the SQL is not valid text")
        if not self._connection.extract_statements(sql):
            raise ValueError(f"the SQL is empty; the tables are {', '.join(self._names)}")
        # Not a relation: since DuckDB 2 those cannot be fetched bit by bit.
        described = self._connection.execute(sql).description or [("Success", "BOOLEAN")]
        names = _unique([column[0] for column in described])
        self.columns = [(name, _letter(str(column[1]))) for name, column in zip(names, described)]
        self._fetch()  # So that most errors come before any output.

    def _fetch(self) -> None:
        self._batch = self._connection.fetchmany(4096) if self._connection.description else []

    @contextlib.contextmanager
    def _reworded(self) -> Iterator[None]:
        try:
            yield
        except self._duckdb.OutOfMemoryException as error:
            raise MemoryError(str(error)) from error
        except self._duckdb.Error as error:
            message = str(error).rstrip()
            raise ValueError(f"{message}\nThe tables are {', '.join(self._names)}.") from error

    def rows(self) -> Iterator[Row]:
        while self._batch:
            yield from (tuple(map(_plain, row)) for row in self._batch)
            with self._reworded():
                self._fetch()

    def close(self) -> None:
        self._connection.close()
