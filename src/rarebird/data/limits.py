"""The largest files that are read. Each limit is far above an ordinary table."""

MAX_COLUMNS = 20_000
MAX_CATEGORIES = 100_000
MAX_CELL_BYTES = 1_000_000
# Sparse ARFF rows and far-flung spreadsheet cells describe a large table in a small file.
MAX_EXPANDED_CELLS = 100_000_000
MAX_UNPACKED_BYTES = 2_000_000_000
# Tables pack about tenfold. Past this size, a far higher ratio is refused without reading on.
ALWAYS_UNPACKED_BYTES = 200_000_000
MAX_PACKING_RATIO = 500


def check_limit(count: int, limit: int, what: str, remedy: str) -> None:
    """Refuse a count above its limit. `what` is a sentence with {} where the count belongs."""
    if count > limit:
        stated = f"{count:,}".join(what.rsplit("{}", 1))
        raise ValueError(f"{stated}, and the limit is {limit:,}. {remedy}")


def check_columns(count: int) -> None:
    """Refuse a table that is too wide."""
    remedy = "Keep the columns that matter, and check that each record is a row."
    check_limit(count, MAX_COLUMNS, "The table has {} columns", remedy)


def check_cell(n_bytes: int, place: str) -> None:
    """Refuse a cell that is too long."""
    remedy = "Shorten it, or look there for a quote that is never closed."
    check_limit(n_bytes, MAX_CELL_BYTES, f"The cell in {place} holds {{}} bytes", remedy)


def check_expanded(n_rows: int, n_columns: int) -> None:
    """Refuse a sparse table that is too large once every cell is filled in."""
    remedy = "Remove the rows and columns that are not needed."
    check_limit(n_rows * n_columns, MAX_EXPANDED_CELLS, "The table spans {} cells", remedy)


def check_unpacked(n_bytes: int, n_packed: int, in_memory: bool = True) -> None:
    """Refuse a compressed file that unpacks to too much."""
    limit = max(ALWAYS_UNPACKED_BYTES, MAX_PACKING_RATIO * n_packed)
    limit = min(MAX_UNPACKED_BYTES, limit) if in_memory else limit
    remedy = "Save the table as plain CSV or Parquet."
    check_limit(n_bytes, limit, "The file unpacks to {} bytes or more", remedy)
