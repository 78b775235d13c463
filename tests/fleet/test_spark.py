"""200 recordings through Spark, DuckDB and perch's own merge must give the same totals."""

import json
import os
import re
import shutil
import socket
import subprocess
import time
import urllib.request
from collections import Counter
from datetime import datetime, timezone
from pathlib import Path

from support import PERCH, TESTS, Case

TOOLS = Path(os.environ["PERCH_FLEET_TOOLS"])
SPARK = next(TOOLS.glob("lib/python3.*/site-packages/pyspark"))
RECORDINGS = 200


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


class Fleet(Case):
    def record(self, numbers):
        programs = [self.compile("brief.c", flag, name=f"brief{flag}") for flag in ("-O1", "-O2")]
        for number in numbers:
            folder = self.folder / f"in/host{number % 10}"
            folder.mkdir(parents=True, exist_ok=True)
            self.perch("record", "-q", "-F", 2000, "-z", "--label", f"zone={'ab'[number % 2]}",
                       "-o", folder / f"{number}.data", programs[number % 3 % 2])

    def start_cluster(self):
        self.spark_env = self.env | {
            "JAVA_HOME": str(TOOLS / "lib/jvm"), "SPARK_HOME": str(SPARK),
            "PYSPARK_PYTHON": str(TOOLS / "bin/python"), "SPARK_LOCAL_IP": "127.0.0.1",
            "SPARK_LOCAL_HOSTNAME": "localhost", "SPARK_LOCAL_DIRS": str(self.folder / "scratch"),
            "JAVA_TOOL_OPTIONS": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"}
        port, self.status_port = free_port(), free_port()
        self.master = f"spark://127.0.0.1:{port}"
        self.spark_env["SPARK_MASTER_OPTS"] = "-Dspark.master.rest.enabled=false"
        self.start_daemon("master.Master", "--port", port, "--webui-port", self.status_port)
        self.wait_for_workers(0)
        for number in range(2):
            self.start_daemon("worker.Worker", "--cores", 1, "--memory", "1g", "--webui-port", 0,
                              "--work-dir", self.folder / f"worker{number}", self.master)
        self.wait_for_workers(2)

    def start_daemon(self, name, *arguments):
        self.start(SPARK / "bin/spark-class", f"org.apache.spark.deploy.{name}",
                   "--host", "127.0.0.1", *arguments, env=self.spark_env,
                   stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)

    def wait_for_workers(self, count):
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        for _ in range(600):
            try:
                with opener.open(f"http://127.0.0.1:{self.status_port}/json/") as status:
                    if json.load(status)["aliveworkers"] == count:
                        return
            except (OSError, ValueError):
                pass
            time.sleep(0.25)
        self.fail(f"the master does not have {count} workers")

    def submit(self, script, *arguments):
        return self.run_command(
            SPARK / "bin/spark-submit", "--master", self.master, "--conf", "spark.ui.enabled=false",
            "--conf", "spark.sql.shuffle.partitions=2", TESTS.parent / "fleet" / script, *arguments,
            env=self.spark_env, timeout=600).stdout

    def ingest(self):
        return json.loads(self.submit("ingest.py", self.folder / "in", self.folder / "table",
                                      "--perch", PERCH))

    def fold(self, *flags):
        text = self.submit("fold.py", self.folder / "table", "--weight", "samples", *flags)
        (self.folder / "selected.folded").write_text(text)
        return self.folded("-i", "selected.folded")

    def duckdb(self, query):
        return json.loads(self.run_command(TOOLS / "bin/duckdb", "-json", "-c", query).stdout)

    def duckdb_totals(self, source):
        rows = self.duckdb(f"select comm, stack, sum(samples)::bigint n from {source} group by all")
        return Counter({(row["comm"], *row["stack"]): row["n"] for row in rows})

    def test_totals(self):
        self.record(range(RECORDINGS - 20))
        (self.folder / "in/broken.data").write_bytes(bytes(500))
        self.start_cluster()
        result = self.ingest()
        self.assertEqual(result["added"], RECORDINGS - 20)
        (path, reason), = result["unreadable"].items()
        self.assertTrue(path.endswith("/in/broken.data"))
        self.assertIn("not a perf.data recording", reason)
        self.assertEqual(len(list(self.folder.glob("worker*/app-*"))), 2)
        early = self.folded("-i", "in", "--label", "zone=a")

        # The second run adds the new ones, and neither the old ones nor a copy of one.
        boundary = datetime.now(timezone.utc).isoformat()
        self.record(range(RECORDINGS - 20, RECORDINGS))
        merged = self.folded("-i", "in")
        self.perch("export", "-i", "in", "-o", "fleet.stacks.jsonl.gz")
        shutil.copy(self.folder / "in/host0/0.data", self.folder / "in/copy.data")
        self.assertEqual(self.ingest()["added"], 20)

        self.assertGreater(merged.total(), 10 * RECORDINGS)
        self.assertEqual(self.fold(), merged)
        self.assertEqual(self.duckdb_totals("'fleet.stacks.jsonl.gz'"), merged)
        self.assertEqual(self.duckdb_totals("'table/day=*/*.parquet'"), merged)
        self.assertEqual(self.fold("--label", "zone=a", "--until", boundary), early)

        manual = (TESTS.parent / "docs/fleet.md").read_text()
        queries = re.findall(r"```sql\n(.*?)```", manual, re.S)
        answers = [self.duckdb(query) for query in queries]
        self.assertEqual(answers[0][0]["function"], "spin")
        self.assertEqual(answers[1][0]["caller"], "often")
        self.assertEqual({row["zone"] for row in answers[2]}, {"a", "b"})
