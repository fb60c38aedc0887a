"""Times orework beside its peers. `make bench` runs this package."""
