"""File input and output.

Input: `rows` splits a file into cells; `header` and `columns` classify them, with the formats in
`layouts`; `tables` parses the numbers; `pairing` matches the samples of two tables.
Output: `as_csv` and `as_json` encode bytes, and `writing` writes each file atomically.
"""
