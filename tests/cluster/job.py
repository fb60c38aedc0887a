"""A user's own program: job.py FOLDER MINER...

It makes its own session, mines FOLDER/MINER.parquet, and writes FOLDER/out/MINER.parquet.
"""

import sys

from miners import MINERS
from pyspark.sql import SparkSession

folder, *names = sys.argv[1:]
spark = SparkSession.builder.config("spark.sql.shuffle.partitions", 5).getOrCreate()
spark.range(1).count()  # Spark adds some settings itself at its first query.
before = spark.conf.getAll

for name in names:
    result = MINERS[name](f"{folder}/{name}.parquet", spark)
    result.write(f"{folder}/out/{name}.parquet")
assert result.to_spark().count() == len(result)

# A DataFrame brings its session along, and "spark" finds the one that is running.
frame = spark.read.parquet(f"{folder}/baskets.parquet")
assert len(MINERS["baskets"](frame, None)) == len(MINERS["baskets"](frame.toArrow(), "spark")) > 0

assert spark.conf.getAll == before, spark.conf.getAll.items() ^ before.items()
spark.stop()
