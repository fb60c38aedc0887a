"""HDFS without a JVM, on the client of hdfs-native."""
