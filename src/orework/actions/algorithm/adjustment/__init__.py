"""The effect of each rule among rows that are alike in the other columns.

`selection` chooses features on a sample, `regression` fits the outcome and the flexible columns to
them, and `effects` stratifies all rows by these fits. `leaks` and `risk` use the same sample.
"""
