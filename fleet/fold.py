"""Select from the table that ingest.py writes, and print folded stacks to draw or compare.

    spark-submit fleet/fold.py TABLE [--label KEY=VALUE]... [--since TIME] [--until TIME]
"""

import argparse
import sys
from datetime import datetime, timezone

from pyspark.sql import Column, DataFrame, SparkSession, functions as F


def utc_time(text: str) -> datetime:
    time = datetime.fromisoformat(text)
    return time.astimezone(timezone.utc) if time.tzinfo else time.replace(tzinfo=timezone.utc)


def label(text: str) -> tuple[str, str]:
    key, value = text.split("=", 1)
    return key, value


def select(rows: DataFrame, args: argparse.Namespace) -> DataFrame:
    for key, value in args.label:
        rows = rows.where(F.try_element_at("labels", F.lit(key)) == value)
    # The tests on `day` let Spark pass over whole partitions.
    if args.since:
        rows = rows.where((rows.day >= args.since.date()) & (rows.start_time >= args.since))
    if args.until:
        rows = rows.where((rows.day <= args.until.date()) & (rows.start_time < args.until))
    return rows.where(rows.event == args.event) if args.event else rows


def folded_text() -> Column:
    names = F.array_compact(F.concat(F.array("comm"), "stack"))
    return F.array_join(F.transform(names, lambda name: F.translate(name, ";\r\n", ":  ")), ";")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table")
    parser.add_argument("--label", type=label, action="append", default=[], metavar="KEY=VALUE")
    for name in ("--since", "--until"):
        parser.add_argument(name, type=utc_time, metavar="TIME",
                            help="as 2026-03-01 or 2026-03-01T14:00; UTC unless it has a zone")
    parser.add_argument("--event", help="needed if the selection has several")
    parser.add_argument("--weight", choices=("period", "samples"), default="period")
    args = parser.parse_args()

    spark = SparkSession.builder.config("spark.sql.session.timeZone", "UTC").getOrCreate()
    rows = select(spark.read.parquet(args.table), args)
    events = sorted(row.event for row in rows.select("event").distinct().collect())
    if len(events) != 1:
        sys.exit(f"choose an event with --event: {', '.join(events)}" if events
                 else "no recording matches the selection")
    weight = F.sum("samples" if args.weight == "samples" else "weight")
    totals = rows.groupBy(folded_text().alias("text")).agg(weight.alias("total")).orderBy("text")
    for row in totals.toLocalIterator():
        print(row.text, row.total)


if __name__ == "__main__":
    main()
