"""Images that record what a program does to them, and are rendered natively when their batch is collated.

While a loader fetches, some functions of the image libraries are wrapped. Each stand-in has two records of its past:
ops, which Rust renders, and a trail of calls, which the real library repeats when code needs the pixels themselves.
"""
