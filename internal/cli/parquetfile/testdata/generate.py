"""Writes the Parquet files of this folder, so that not all that the tests read are by the library that reads them.

    pip install pyarrow==27.0.0 chdb==3.3.0 && python3 generate.py

That release of chdb is ClickHouse 24.8. The end-to-end tests read what the latest ClickHouse writes.
"""

import datetime
import os
import uuid
from decimal import Decimal

import chdb
import pyarrow as pa
import pyarrow.parquet as pq

os.chdir(os.path.dirname(os.path.abspath(__file__)))
SECONDS = 1709805600  # 2024-03-07 10:00:00


def write(name, columns, **options):
    pq.write_table(pa.table(columns), name + ".parquet", store_schema=False, write_statistics=False, **options)


def scalars(**columns):
    """Gives each column its value, and then a null."""
    return {name: pa.array([value, None], kind) for name, (value, kind) in columns.items()}


write("scalars", scalars(
    yes=(True, pa.bool_()), i8=(-8, pa.int8()), i64=(-2**63, pa.int64()), u16=(19789, pa.uint16()),
    u32=(2**32 - 1, pa.uint32()), u64=(2**64 - 1, pa.uint64()),
    f16=(-1.5, pa.float16()), f32=(0.1, pa.float32()), f64=(7.0, pa.float64()),
    nan=(float("nan"), pa.float64()), inf=(float("inf"), pa.float64()), nothing=(None, pa.null()),
    text=('"café"\n', pa.string()), category=("a", pa.dictionary(pa.int8(), pa.string())),
    unmarked=(b"two\nlines", pa.binary()), binary=(b"\x00\xff", pa.binary()), padded=(b"DE\0\0", pa.binary(4)),
    uuid=(uuid.UUID("61F0C404-5CB3-11E7-907B-A6006AD3DBA0").bytes, pa.uuid()),
    json=('{"a":\n [1, null]}', pa.json_()), broken=('{"a"', pa.json_())))

times = scalars(
    date=(datetime.date(2024, 3, 7), pa.date32()), clock_ms=(36_000_500, pa.time32("ms")),
    clock_us=(36_000_000_001, pa.time64("us")), clock_ns=(36_000_000_000_001, pa.time64("ns")),
    utc_ms=(SECONDS * 10**3 + 1, pa.timestamp("ms", "Asia/Tokyo")), wall_ms=(SECONDS * 10**3, pa.timestamp("ms")),
    utc_us=(SECONDS * 10**6 + 1, pa.timestamp("us", "UTC")), wall_us=(-1, pa.timestamp("us")),
    utc_ns=(SECONDS * 10**9 + 1999, pa.timestamp("ns", "UTC")), wall_ns=(SECONDS * 10**9, pa.timestamp("ns")),
    endless=(2**63 - 1, pa.timestamp("ms", "UTC")))
write("times", times)
write("int96", {"ts": times["utc_ns"], "old": times["wall_us"]}, use_deprecated_int96_timestamps=True)

decimals = scalars(
    small=(Decimal("-12.50"), pa.decimal128(9, 2)), medium=(Decimal("-0.000001"), pa.decimal128(18, 6)),
    large=(Decimal("9" * 38), pa.decimal128(38, 0)), huge=(Decimal("1.5"), pa.decimal256(76, 30)))
write("decimals_fixed", decimals)
write("decimals_integer", decimals, store_decimal_as_integer=True)

item = pa.struct([("sku", pa.string()), ("sizes", pa.list_(pa.int32()))])
write("nested", {
    "context": pa.array([{"page": {"path": "/a"}}, {"page": None}, None, {"page": {"path": None}}]),
    "tags": pa.array([["a", None, "b"], [], None, [None]]),
    "grid": pa.array([[[1], [], None, [2, 3]], [[]], None, []]),
    "items": pa.array([[{"sku": "x", "sizes": [1, 2]}, None, {"sizes": []}], None, [], [{}]], pa.list_(item)),
    "traits": pa.array([[("a", ["x", "y"]), ("b", None)], [], None, [("c", [])]], pa.map_(pa.string(), pa.list_(pa.string()))),
    "by_id": pa.array([[(7, True)], None, None, None], pa.map_(pa.int64(), pa.bool_()))}, row_group_size=3)

# Each column has its own codec or encoding, in several pages.
codecs = ["none", "snappy", "gzip", "brotli", "zstd", "lz4"]
encodings = {"snappy": "DELTA_BYTE_ARRAY", "gzip": "DELTA_LENGTH_BYTE_ARRAY", "delta": "DELTA_BINARY_PACKED", "split": "BYTE_STREAM_SPLIT"}
for version in "12":
    columns = {codec: [f"value {i % 7}" for i in range(60)] for codec in codecs}
    columns |= {"delta": list(range(60)), "split": [i + 0.5 for i in range(60)]}
    write("codecs_v" + version, columns, compression={codec: codec for codec in codecs}, column_encoding=encodings,
          use_dictionary=["none", "zstd"], data_page_version=version + ".0", max_rows_per_page=25, write_page_checksum=version == "2")

exported = chdb.query("""
    SELECT toDateTime(1709805600) AS at, toDate('2024-03-07') AS ts, 'café' AS text, toLowCardinality('like') AS type,
        toFixedString('DE', 4) AS country, CAST('b', 'Enum8(\\'a\\' = 1, \\'b\\' = 2)') AS choice, toDecimal64(-1.5, 2) AS price,
        map('a', 1, 'b', 2) AS counts, CAST((1, 'x'), 'Tuple(n Int8, s String)') AS pair, [[1], [2, 3]] AS grid,
        CAST(NULL, 'Nullable(String)') AS absent
    SETTINGS output_format_parquet_string_as_string = 0, output_format_parquet_compression_method = 'lz4',
        output_format_parquet_use_custom_encoder = 0""", "Parquet")  # the other encoder crashes in this build
with open("clickhouse_24.parquet", "wb") as file:
    file.write(exported.bytes())
