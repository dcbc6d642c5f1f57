"""An experiment's file with made-up data, so that tests know every figure that a view must give."""

import shutil
import sqlite3
from collections import namedtuple

from harness import ROOT

SLICE = 100_000_000
UNSAMPLED = "[kernel or unsampled]"

Thread = namedtuple("Thread", "id host pid rank thread")
Frame = namedtuple("Frame", "id function object file line caller inlined_into")
Field = namedtuple("Field", "name unit aggregate is_text")
Record = namedtuple("Record", "slice thread frame values")


class MadeUp:
    """Starts from a release's file, of which it keeps the collectors' descriptions alone."""

    KEPT = {"experiment", "collectors", "fields", "views", "params", "sqlite_sequence"}

    def __init__(self, path):
        shutil.copyfile(ROOT / "tests/releases/0.1.0/saved.expdb", path)
        self.path = path
        self.db = sqlite3.connect(path)
        for (table,) in self.query("SELECT name FROM sqlite_master WHERE type = 'table'"):
            if table not in self.KEPT:
                self.db.execute(f"DELETE FROM {table}")
        self.describe_mpi()
        self.ids = dict(self.query("SELECT name, id FROM collectors"))
        self.fields = {name: self.read_fields(number) for name, number in self.ids.items()}
        self.records = {name: [] for name in self.ids}
        self.hosts, self.processes, self.texts, self.frames = {}, {}, {"": 0}, {}

    def query(self, text, *values):
        return self.db.execute(text, values).fetchall()

    def insert(self, table, *values):
        marks = ", ".join("?" * len(values))
        return self.db.execute(f"INSERT INTO {table} VALUES({marks})", values).lastrowid

    def read_fields(self, collector):
        text = "SELECT name, unit, aggregate, is_text FROM fields WHERE collector = ? ORDER BY position"
        return [Field(*row) for row in self.query(text, collector)]

    def describe_mpi(self):
        number = self.insert("collectors", None, "mpi", "mpi", "time in MPI", 0, 0, 1, 0, 0)
        self.insert("fields", number, 0, "samples", "count", "samples in MPI", "sum", 0)
        self.insert("fields", number, 1, "seconds", "us", "time in MPI", "sum", 0)
        self.insert("fields", number, 2, "caller", "", "the caller", "key", 1)
        self.insert("views", number, 0, "vMPI", "by function", "functions,~caller", 1)
        self.db.executescript(
            f"""
            CREATE TABLE records_{number}(slice, thread, frame, v0, v1, v2,
                PRIMARY KEY(slice, thread, frame, v2)) WITHOUT ROWID;
            CREATE TABLE by_frame_{number}(process, frame, v0, v1, v2,
                PRIMARY KEY(process, frame, v2)) WITHOUT ROWID;
            CREATE TABLE by_thread_{number}(thread, v0, v1, v2, PRIMARY KEY(thread)) WITHOUT ROWID;
        """
        )

    def describe_messages(self):
        """Adds the collector "post", with the roles of messages between ranks."""
        self.db.executescript(
            """
            ALTER TABLE collectors ADD COLUMN kind TEXT;
            ALTER TABLE collectors ADD COLUMN headlines TEXT;
            ALTER TABLE fields ADD COLUMN role TEXT;
            PRAGMA user_version = 2;
        """
        )
        number = self.insert("collectors", None, "post", "post", "", 0, 0, 0, 0, 0, "records", "")
        fields = [
            ("partners", "", "key", 1),
            ("peer", "rank", "key", 0),
            ("bytes", "bytes", "sum", 0),
            ("messages", "count", "sum", 0),
            ("message_bytes", "bytes", "sum", 0),
        ]
        for position, (name, unit, aggregate, is_text) in enumerate(fields):
            self.insert("fields", number, position, name, unit, name, aggregate, is_text, name)
        self.insert("views", number, 0, "vPost", "by rank", "ranks", 2)
        values = "v0, v1, v2, v3, v4"
        self.db.executescript(
            f"""
            CREATE TABLE records_{number}(slice, thread, frame, {values},
                PRIMARY KEY(slice, thread, frame, v0, v1)) WITHOUT ROWID;
            CREATE TABLE by_frame_{number}(process, frame, {values},
                PRIMARY KEY(process, frame, v0, v1)) WITHOUT ROWID;
            CREATE TABLE by_thread_{number}(thread, {values}, PRIMARY KEY(thread)) WITHOUT ROWID;
        """
        )
        self.ids["post"], self.fields["post"] = number, self.read_fields(number)
        self.records["post"] = []

    def text(self, text):
        if text not in self.texts:
            self.texts[text] = self.insert("texts", None, text)
        return self.texts[text]

    def thread(self, host="node1", rank=0, number=0):
        if host not in self.hosts:
            self.hosts[host] = self.insert("hosts", None, host, host, "6.1", 2, 0)
        pid = 100 + rank
        if rank not in self.processes:
            process = (self.hosts[host], pid, 1, "boot", "app", "app", rank, 1, 0, "")
            self.processes[rank] = self.insert("processes", None, *process)
        thread = (self.processes[rank], number, pid * 10 + number, "app", 0, None, 0)
        return Thread(self.insert("threads", None, *thread), host, pid, rank, number)

    def cover(self, collector, thread, first_slice, end_slice):
        span = (first_slice * SLICE, end_slice * SLICE)
        self.insert("coverage", thread.id, self.ids[collector], *span, self.text("perf"))

    def frame(self, function, caller=None, library="app", file="", line=0, is_inlined=False):
        inlined_into = (caller.inlined_into or caller) if is_inlined else None
        key = (function, library, file, line, caller, inlined_into)
        if key not in self.frames:
            names = (self.text(f"/opt/{library}"), self.text(function), self.text(file))
            caller_id, outer_id = (each.id if each else 0 for each in (caller, inlined_into))
            number = self.insert("frames", None, caller_id, *names, line, outer_id)
            self.frames[key] = Frame(number, *key)
        return self.frames[key]

    def add(self, collector, slice_, thread, frame, **values):
        """Adds a record, with values in the units of the file. No frame is unsampled time."""
        self.records[collector].append(Record(slice_, thread, frame, values))
        fields = self.fields[collector]
        cells = [self.text(values[f.name]) if f.is_text else values[f.name] for f in fields]
        sums = ", ".join(
            f"v{i} = v{i} + excluded.v{i}"
            for i, field in enumerate(fields)
            if field.aggregate not in ("key", "bucket")
        )
        frame_id = frame.id if frame else 0
        for table, key in {
            "records": (slice_, thread.id, frame_id),
            "by_frame": (self.processes[thread.rank], frame_id),
            "by_thread": (thread.id,),
        }.items():
            marks = ", ".join("?" * (len(key) + len(cells)))
            self.db.execute(
                f"INSERT INTO {table}_{self.ids[collector]} VALUES({marks}) "
                f"ON CONFLICT DO UPDATE SET {sums}",
                (*key, *cells),
            )

    def save(self):
        self.db.commit()
        self.db.close()
        return self.path
