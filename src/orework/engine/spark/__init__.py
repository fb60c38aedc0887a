"""The Spark engine, and the only package that imports PySpark.

It changes no setting of a session that it was given.
"""

from importlib.util import find_spec

from orework.errors import EngineError

if find_spec("pyspark") is None:
    raise EngineError(
        'The Spark engine is not installed.\nIn a clone of orework, run: pip install ".[spark]"'
    )
