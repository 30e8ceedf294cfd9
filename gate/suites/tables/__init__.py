"""The tables that `each` makes cases from."""

SUFFIXES = (".csv", ".tsv", ".jsonl", ".ndjson", ".xlsx")
