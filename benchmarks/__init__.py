"""The measurements of docs/performance.md and docs/papers.md.

Run them alone: CPU time is read for the whole machine.
"""
