"""Writes results, so that output appears whole or not at all and nothing else is ever lost."""

from orework.io.write.formats import GRAPHML
from orework.io.write.graphml import GraphTables
from orework.io.write.guards import (
    Target,
    check_apart,
    check_bundle,
    check_file,
    check_job_folders,
    check_table,
    check_target,
)
from orework.io.write.text import write_csv
from orework.io.write.writing import (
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
    "check_bundle",
    "check_file",
    "check_job_folders",
    "check_lines",
    "check_table",
    "check_target",
    "write_all_lines",
    "write_csv",
    "write_file",
    "write_job_folders",
    "write_parts",
    "write_text",
]
