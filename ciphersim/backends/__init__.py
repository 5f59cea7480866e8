"""The back ends, each of which turns a workload into the measured fields of result rows."""
