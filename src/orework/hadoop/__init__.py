"""The arguments and text formats of the Hadoop jobs that orework replaces."""
