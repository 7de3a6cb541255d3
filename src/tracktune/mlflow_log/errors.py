"""Turns whatever MLflow, a database driver or an artifact store raises into one message with its way out."""

import re
import ssl

from tracktune.core.errors import InputError, TracktuneError

TEMPORARY_STATUSES = (408, 409, 429)
"""Besides those from 500 on."""
# The clients of S3, GCS, Azure and the databases are all optional, so their errors are known by name.
CREDENTIAL_ERRORS = re.compile("Credential|Authenticat")
ADDRESS_ERRORS = re.compile("InvalidURL|LocationParse|UnsupportedModelRegistryStoreURI")
CONNECTION_ERRORS = re.compile("Connect|Timeout|gaierror|RetryError|ServiceRequest|ServiceResponse|ChunkedEncoding")
DATABASE_REFUSALS = re.compile("authentication|password|denied|does not exist|Unknown database|unable to open|readonly")
DATABASE_DAMAGE = re.compile("malformed|not a database|Could not decode")
PACKAGES = {
    "boto3": "boto3",
    "botocore": "boto3",
    "google": "google-cloud-storage",
    "azure": "azure-storage-blob azure-identity",
    "psycopg2": "psycopg2-binary",
    "MySQLdb": "mysqlclient",
}
"""What to install for a module that is missing, where the names differ."""

CHECK_ADDRESS = "Check MLFLOW_TRACKING_URI: it takes http://HOST:PORT, or a database such as sqlite:///mlflow.db."
CHECK_CREDENTIALS = (
    "Check the credentials: MLFLOW_TRACKING_USERNAME and MLFLOW_TRACKING_PASSWORD, or MLFLOW_TRACKING_TOKEN, "
    "and those of the artifact store."
)


class Unreachable(TracktuneError):
    """MLflow or its artifact store is down. Waiting may help."""


class Refused(InputError):
    """MLflow cannot be used as it is set up. Waiting will not help."""


def without_password(uri: str) -> str:
    """A URI, or a text with one, that is fit to be shown."""
    return re.sub(r"(?<=://)[^/]*@", "", uri)


def explained(error: Exception, uri: str) -> TracktuneError:
    """The error to raise in its place: `Unreachable`, `Refused`, or a plain one if its kind is not known."""
    cause = without_password(" ".join(str(error).split())) or type(error).__name__
    failed = f"MLflow at {without_password(uri)} failed"
    message = f"{failed}: {cause[:300].rstrip('.')}."
    # Each library wraps the error of the one below, and the innermost says best what happened.
    for inner in reversed(_chain(error)):
        if way_out := _way_out(inner):
            return Refused(f"{message} {way_out}")
        if _is_temporary(inner):
            if "Max retries exceeded" in cause and "error responses" not in cause:
                return Unreachable(f"{failed}: no connection.")
            return Unreachable(message)
    return TracktuneError(message)


def _chain(error: BaseException) -> list[BaseException]:
    """The error, its cause, the cause of that, and so on."""
    chain: list[BaseException] = []
    inner: BaseException | None = error
    while inner is not None and inner not in chain:
        chain.append(inner)
        inner = inner.__cause__ or inner.__context__
    return chain


def _way_out(error: BaseException) -> str | None:
    """What the user must do, if this error is of a kind that lasts."""
    kind = type(error).__name__
    status = _http_status(error)
    if isinstance(error, ImportError):
        module = (error.name or "mlflow").partition(".")[0]
        return f"Install what it needs: pip install {PACKAGES.get(module, module)}."
    if isinstance(error, ssl.SSLCertVerificationError):
        return "Name the server's certificate in MLFLOW_TRACKING_SERVER_CERT_PATH."
    if "Invalid Host header" in str(error):
        return "Add that host and port to the server's --allowed-hosts."
    if status in (401, 403) or CREDENTIAL_ERRORS.search(kind):
        return CHECK_CREDENTIALS
    if ADDRESS_ERRORS.search(kind) or "filesystem tracking backend" in str(error):
        return CHECK_ADDRESS
    if "registered artifact repository" in str(error):
        return "Give the experiment an artifact location that MLflow supports."
    if isinstance(error, PermissionError | NotADirectoryError | FileExistsError):
        return "Make that a folder that you may write to."
    if kind in ("OperationalError", "DatabaseError") and DATABASE_DAMAGE.search(str(error)):
        return "The database is damaged. Restore it, or move it away and run `tracktune sync`."
    if kind == "OperationalError" and DATABASE_REFUSALS.search(str(error)):
        return "Check the database's name, user and password, and that you may write to it."
    if status and status < 500 and status not in TEMPORARY_STATUSES:
        return "Check that MLFLOW_TRACKING_URI names an MLflow server, and that its artifact location exists."
    return None


def _is_temporary(error: BaseException) -> bool:
    kind = type(error).__name__
    if kind == "OperationalError" or CONNECTION_ERRORS.search(kind):
        return True
    status = _http_status(error)
    return status is not None and (status >= 500 or status in TEMPORARY_STATUSES)


def _http_status(error: BaseException) -> int | None:
    """The status of the answer that this error reports, if it reports one."""
    if hasattr(error, "get_http_status_code"):  # MLflow, whose errors have a status even where no server answered
        if answer := re.search(r"failed with error code (\d+)", str(error)):
            return int(answer[1])
        return int(error.get_http_status_code()) if type(error).__name__ == "RestException" else None
    response = getattr(error, "response", None)
    if isinstance(response, dict):  # botocore
        status = response.get("ResponseMetadata", {}).get("HTTPStatusCode")
    else:  # requests, Azure and Google
        status = getattr(response, "status_code", None) or getattr(error, "code", None)
    return int(status) if isinstance(status, int) and status >= 400 else None
