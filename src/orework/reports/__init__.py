"""One page template and a few kinds of chart, drawn from plain tables.

A miner's `charts` module tells a result's `Story` with them. Matplotlib and Jinja load only when a
page is drawn.
"""
