"""Tables in many parts, or larger than memory: passes over their blocks, in this process or on a Dask cluster."""
