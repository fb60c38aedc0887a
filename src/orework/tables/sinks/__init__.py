"""Writes results, so that output appears whole or not at all and nothing else is ever lost."""

from orework.tables.sinks.formats import GRAPHML
from orework.tables.sinks.graphml import GraphTables
from orework.tables.sinks.guards import (
    Target,
    check_apart,
    check_file,
    check_job_folders,
    check_target,
)
from orework.tables.sinks.text import write_csv
from orework.tables.sinks.writing import (
    check_lines,
    write_all_lines,
    write_file,
    write_job_folders,
    write_parts,
    write_text,
)

__all__ = [
    "GRAPHML",
    "GraphTables",
    "Target",
    "check_apart",
    "check_file",
    "check_job_folders",
    "check_lines",
    "check_target",
    "write_all_lines",
    "write_csv",
    "write_file",
    "write_job_folders",
    "write_parts",
    "write_text",
]
