"""Work on a Dask cluster. Nothing else imports Dask."""

from tablewood.errors import TablewoodError

try:
    import distributed  # noqa: F401
except ImportError as error:
    raise TablewoodError("Work on a cluster needs Dask. Install it with: pip install 'tablewood[dask]'") from error
