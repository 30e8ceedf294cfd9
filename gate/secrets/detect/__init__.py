"""Finding a known value in text, whatever its disguise.

The text is decoded (`decoders`), parts of it are picked out (`picks`), and each result is reduced to a `skeleton` in
which a `needle` or a `prompt` looks for itself. Each step is blind to the others, so they combine.
"""
