"""The figures of docs/performance.md and docs/results.md. Run them alone: CPU time is read for the whole machine."""
