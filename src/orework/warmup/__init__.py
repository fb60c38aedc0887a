"""Small jobs that between them call every kernel, with each type of array that it can be given."""
