"""Run perch on every new recording in a folder, and append its stacks to a Parquet table.

    spark-submit fleet/ingest.py RECORDINGS TABLE [--perch PATH]

It prints one line of JSON: how many recordings it added, and those that it could not read.
"""

import argparse
import hashlib
import json
import subprocess
from collections.abc import Iterator
from functools import partial

from pyspark import StorageLevel
from pyspark.errors import AnalysisException
from pyspark.sql import DataFrame, Row, SparkSession, functions as F

STACKS_SCHEMA = """
    schema int, host string, labels map<string, string>, start_ns long, end_ns long, event string,
    unit string, comm string, stack array<string>, samples long, weight long
"""
RESULT_SCHEMA = "recording string, digest string, modified timestamp, line string, error string"
TIME_LIMIT_SECONDS = 600


def read_recording(perch: str, file: Row) -> Iterator[tuple[object, ...]]:
    """Gives a row for each line of perch's output, or one that says why there is none."""
    identity = (file.path, hashlib.sha256(file.content).hexdigest(), file.modificationTime)
    try:
        result = subprocess.run([perch, "export", "-f", "stacks", "--jobs", "1", "-i", "-"],
                                input=file.content, capture_output=True,
                                timeout=TIME_LIMIT_SECONDS, check=False)
    except subprocess.TimeoutExpired:
        yield *identity, None, f"perch took over {TIME_LIMIT_SECONDS} s"
        return
    if result.returncode != 0:
        message = result.stderr.decode(errors="replace").strip()
        yield *identity, None, message or f"perch ended with status {result.returncode}"
        return
    for line in result.stdout.splitlines():
        yield *identity, line.decode(), None


def already_ingested(spark: SparkSession, table: str) -> DataFrame:
    columns = "recording string, digest string, modified timestamp"
    try:
        return spark.read.schema(columns).parquet(table).drop("day").distinct()
    except AnalysisException as error:
        if error.getCondition() != "PATH_NOT_FOUND":
            raise
        return spark.createDataFrame([], columns)


def new_files(spark: SparkSession, folder: str, known: DataFrame) -> DataFrame:
    """Decides from the listing alone, so that known recordings are not read again."""
    files = spark.read.format("binaryFile").option("recursiveFileLookup", True)
    listing = files.load(folder).select(F.col("path").alias("recording"),
                                        F.col("modificationTime").alias("modified"))
    unknown = listing.join(known, ["recording", "modified"], "left_anti").collect()
    paths = [row.recording for row in unknown if not row.recording.endswith(".old")]
    return files.load(folder).where(F.col("path").isin(paths))


def without_copies(results: DataFrame, known: DataFrame) -> DataFrame:
    """The same bytes under another name are the same recording."""
    first_names = results.groupBy("digest").agg(F.min("recording").alias("recording"))
    return results.join(first_names.join(known, "digest", "left_anti"), ["digest", "recording"])


def table_rows(results: DataFrame) -> DataFrame:
    rows = results.select("recording", "digest", "modified",
                          F.from_json("line", STACKS_SCHEMA).alias("row"))
    rows = rows.select("recording", "digest", "modified", "row.*")
    for name in ("start", "end"):
        # A recording without clock data has only its file's time.
        time = F.timestamp_micros(F.expr(f"{name}_ns div 1000"))
        rows = rows.withColumn(f"{name}_time", F.coalesce(time, "modified")).drop(f"{name}_ns")
    return rows.withColumn("day", F.to_date("start_time"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("recordings", help="a folder on any file system that Spark can read")
    parser.add_argument("table")
    parser.add_argument("--perch", default="perch", help="its path on the executors")
    args = parser.parse_args()

    spark = SparkSession.builder.config("spark.sql.session.timeZone", "UTC").getOrCreate()
    known = already_ingested(spark, args.table).localCheckpoint()
    files = new_files(spark, args.recordings, known)
    lines = files.rdd.flatMap(partial(read_recording, args.perch))
    results = spark.createDataFrame(lines, RESULT_SCHEMA).persist(StorageLevel.DISK_ONLY)

    failures = results.where("error is not null").orderBy("recording").collect()
    fresh = without_copies(results.where("error is null"), known)
    added = fresh.select("digest").distinct().count()
    if added:
        table_rows(fresh).write.parquet(args.table, "append", partitionBy="day", compression="zstd")
    print(json.dumps({"added": added,
                      "unreadable": {row.recording: row.error for row in failures}}))


if __name__ == "__main__":
    main()
